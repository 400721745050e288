#pragma once

#include <string>

namespace streamscope {

/// A name and its value, both as text: an environment variable or a knob.
struct Setting {
    std::string key;
    std::string value;

    friend bool operator==(const Setting&, const Setting&) = default;
};

} // namespace streamscope
