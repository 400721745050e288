#pragma once

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace streamscope::fuzz {

/// A parser, and what must hold of whatever it accepts.
struct Target {
    std::string_view name;
    /// Throws InputError for input that the parser refuses. Anything else that it throws is a fault.
    void (*read)(std::string_view input);
    /// Inputs that it accepts, for the fuzzer to start from.
    std::vector<std::string> (*seeds)();
};

std::vector<Target> traceTargets();
std::vector<Target> textTargets();
std::vector<Target> allTargets();

/// Whether the target accepted the input.
bool feed(const Target& target, std::string_view input);

/// Throws std::logic_error unless `holds`.
void require(bool holds, std::string_view detail = {},
             std::source_location where = std::source_location::current());

} // namespace streamscope::fuzz
