#pragma once

#include <string>
#include <string_view>

// A trace keeps its paths whole. These are for what people see.
namespace streamscope {

/// "step(), train.py:35" for "step(), /work/model/train.py:35". What names no line comes back as it is.
std::string shortSite(std::string_view site);

/// With ~ for each home folder, this user's or any machine's usual ones, wherever in the text it stands.
/// A file's other folders become …, unless they are the system's or a Python package's.
std::string withoutHomeFolders(std::string_view text);

} // namespace streamscope
