#pragma once

#include "explain/words/words.h"

// The advice that more than one cause gives.
namespace streamscope {

extern const Snippet libraryLoadCode;
extern const Snippet streamByStreamCode;

void adviseOnThrust(Words& words, bool freesScratch);
void adviseOnValueRead(Words& words);

enum class CopyWays : std::uint8_t { None, Upload, Download, Both };

/// Which way the leading call copies, or the copy that it is the synchronize of. Both, where the calls that
/// share its blame go the other way too.
CopyWays copyWaysOf(const Words& words);
void adviseOnCopies(Words& words, CopyWays ways);

} // namespace streamscope
