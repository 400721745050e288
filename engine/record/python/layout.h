#pragma once

#include <array>
#include <cstddef>

// Where CPython keeps what a stack is made of: offsets in bytes, for a 64-bit build with a GIL.
// tests/stand_ins/python_layout.c prints them from an interpreter's own headers.
namespace streamscope {

struct PythonLayout {
    /// For a field that a version lacks.
    static constexpr std::size_t absent = ~std::size_t{0};

    // The same in every version.
    static constexpr std::size_t objectType = 8;
    static constexpr std::size_t objectLength = 16;
    static constexpr std::size_t typeBasicSize = 32;
    static constexpr std::size_t bytesData = 32;
    static constexpr std::size_t stringState = 32;
    static constexpr std::size_t threadInterpreter = 16;

    int minor = 0;

    std::size_t threadId = 0;
    std::size_t threadFrame = 0;
    /// Where there is one, `threadFrame` leads to a _PyCFrame, which holds the frame here.
    std::size_t cFrameFrame = absent;

    std::size_t framePrevious = 0;
    std::size_t frameCode = 0;
    /// An index up to 3.10, and from then on a pointer into the code object.
    std::size_t frameInstruction = 0;
    std::size_t frameOwner = absent;

    std::size_t codeSize = 0; ///< From 3.11 the instructions follow.
    std::size_t codeFile = 0;
    std::size_t codeName = 0;
    std::size_t codeLines = 0;
    std::size_t codeFirstLine = 0;
    /// A serial number, which tells a code object from an earlier one at its address.
    std::size_t codeVersion = absent;

    std::size_t asciiData = 0;
    std::size_t unicodeData = 0;
    /// In the interpreter's state. From 3.13 the interpreter publishes it.
    std::size_t isCollecting = absent;
};

// clang-format off
inline constexpr auto pythonLayouts = [] {
    constexpr std::size_t no = PythonLayout::absent;
    return std::to_array<PythonLayout>({
        //   thread        frame             code                          string  collector
        { 9, 176, 24, no,  24, 32, 104, no,  176, 104, 112, 120, 40, no,   48, 72, 816},
        {10, 176, 24, no,  24, 32,  96, no,  176, 104, 112, 120, 40, no,   48, 72, 816},
        {11, 152, 56,  8,  48, 32,  56, no,  184, 112, 120, 136, 72, no,   48, 72, 848},
        {12, 136, 56,  0,   8,  0,  56, 70,  192, 112, 120, 136, 68, 92,   40, 56, 312},
        {13, 152, 72, no,   8,  0,  56, 70,  200, 112, 120, 136, 68, 92,   40, 56,  no},
        {14, 152, 72, no,   8,  0,  56, 74,  208, 112, 120, 136, 68, 92,   40, 56,  no},
    });
}();
// clang-format on

} // namespace streamscope
