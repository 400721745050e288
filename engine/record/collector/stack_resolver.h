#pragma once

#include "trace/native_frames.h"

#include <map>
#include <memory>
#include <string>
#include <string_view>

struct Dwfl;

namespace streamscope {

/// Finds the place in a program that made a call, from the symbols and debug information of its files.
class StackResolver {
public:
    /// For a stack in the form of protocol/raw_stack.h: its innermost function that is not CUDA's or a
    /// library's, as "solve(), solver.cu:88", or "solve(), solver" without debug information. Empty
    /// if none.
    std::string siteOf(std::string_view rawStack);

private:
    struct Frame {
        std::string site;
        FrameOrigin origin = FrameOrigin::Plumbing;
    };

    Frame frameAt(const std::string& file, std::uint64_t address);

    std::map<std::string, std::shared_ptr<Dwfl>> m_files;
    std::map<std::string, Frame, std::less<>> m_frames;
};

} // namespace streamscope
