#include "record/python/code_object.h"

#include "record/python/line_table.h"

#include <algorithm>
#include <bit>
#include <filesystem>

namespace streamscope {
namespace {

constexpr std::size_t longestName = 4096;
constexpr std::size_t longestLineTable = std::size_t{1} << 22U;
/// With its length, this much tells a line table from another of the same file, function and first line.
constexpr std::size_t comparedOfLineTable = 256;
/// Every string and bytes object reaches this far, and by then has said how long it is.
constexpr std::size_t commonHead = PythonLayout::stringState + 1;

/// A str or a bytes object.
struct Sequence {
    std::size_t start = 0; ///< Of its data, within the object.
    std::size_t width = 1;
    std::string data;
};

std::optional<Sequence> readSequence(const Interpreter& python, const GuardedMemory& memory, Address object,
                                     Address type)
{
    std::array<char, commonHead> head{};
    if (!memory.read(object, head) || valueAt<Address>(head.data(), PythonLayout::objectType) != type)
        return std::nullopt;
    Sequence sequence{.start = PythonLayout::bytesData};
    if (type == python.stringType) {
        // From the lowest bit: two of interning, three of width, compact, ASCII.
        const auto state = valueAt<std::uint8_t>(head.data(), PythonLayout::stringState);
        sequence.width = (state >> 2U) & 7U;
        sequence.start = (state & 64U) != 0 ? python.layout.asciiData : python.layout.unicodeData;
        if ((state & 32U) == 0 || !std::has_single_bit(sequence.width))
            return std::nullopt;
    }
    const auto length = valueAt<std::size_t>(head.data(), PythonLayout::objectLength);
    if (length > (type == python.stringType ? longestName : longestLineTable))
        return std::nullopt;
    sequence.data.resize(length * sequence.width);
    if (!memory.read(object + sequence.start, sequence.data))
        return std::nullopt;
    return sequence;
}

std::string textOf(const Sequence& string)
{
    constexpr char32_t lastPoint = 0x10FFFF;
    std::string text;
    for (std::size_t at = 0; at < string.data.size(); at += string.width) {
        char32_t point = 0;
        std::memcpy(&point, &string.data[at], string.width);
        appendUtf8(text, std::min(point, lastPoint));
    }
    return text;
}

} // namespace

std::optional<CodeHead> CodeHead::of(const Interpreter& python, const void* object)
{
    const PythonLayout& layout = python.layout;
    if (valueAt<Address>(object, PythonLayout::objectType) != python.codeType)
        return std::nullopt;
    return CodeHead{
        valueAt<Address>(object, layout.codeFile), valueAt<Address>(object, layout.codeName),
        valueAt<Address>(object, layout.codeLines), valueAt<int>(object, layout.codeFirstLine),
        layout.codeVersion == PythonLayout::absent ? 0 : valueAt<std::uint32_t>(object, layout.codeVersion)};
}

std::optional<CodeHead> CodeHead::read(const Interpreter& python, const GuardedMemory& memory, Address object)
{
    Bytes bytes{};
    return memory.read(object, bytes) ? of(python, bytes.data()) : std::nullopt;
}

std::optional<CodeObject> CodeObject::read(const Interpreter& python, const GuardedMemory& memory,
                                           const CodeHead& head)
{
    const std::array objects{head.file, head.name, head.lines};
    const std::array types{python.stringType, python.stringType, python.bytesType};
    std::array<Sequence, 3> parts;
    CodeObject code;
    code.m_head = head;
    for (std::size_t index = 0; index < parts.size(); ++index) {
        std::optional<Sequence> part = readSequence(python, memory, objects.at(index), types.at(index));
        if (!part)
            return std::nullopt;
        const std::string_view compared = std::string_view{part->data}.substr(
            0, types.at(index) == python.bytesType ? comparedOfLineTable : std::string::npos);
        const Address from = objects.at(index) + PythonLayout::objectLength;
        std::string contents(part->start - PythonLayout::objectLength, '\0');
        if (!memory.read(from, contents))
            return std::nullopt;
        contents += compared;
        code.m_pieces.at(index) = {pointerTo(from), contents.size()};
        code.m_contents += contents;
        parts.at(index) = std::move(*part);
    }
    if (!code.hasSameContents(memory))
        return std::nullopt;
    code.m_file = std::filesystem::path{textOf(parts[0])}.lexically_normal().string();
    code.m_function = textOf(parts[1]);
    code.m_lineTable = std::move(parts[2].data);
    // The interpreter's own trampolines have no first line.
    if (head.firstLine > 0)
        code.m_role = roleOf(code.m_file, code.m_function);
    return code;
}

bool CodeObject::isCopyOf(const CodeHead& head) const
{
    if (head != m_head || head.version != 0)
        return head == m_head;
    const char* kept = m_contents.data();
    for (const iovec& piece : m_pieces) {
        // The rest is there to be read only if the head is the same.
        const std::size_t first = std::min(piece.iov_len, commonHead - PythonLayout::objectLength);
        if (std::memcmp(piece.iov_base, kept, first) != 0 ||
            std::memcmp(piece.iov_base, kept, piece.iov_len) != 0)
            return false;
        kept += piece.iov_len;
    }
    return true;
}

bool CodeObject::isCopyOf(const CodeHead& head, const GuardedMemory& memory) const
{
    return head == m_head && (head.version != 0 || hasSameContents(memory));
}

bool CodeObject::hasSameContents(const GuardedMemory& memory) const
{
    std::string contents(m_contents.size(), '\0');
    return memory.read(m_pieces, contents) && contents == m_contents;
}

SourceFrame CodeObject::frameAt(int minor, std::int64_t offset) const
{
    return {m_file, lineAt(minor, m_lineTable, m_head.firstLine, offset), m_function};
}

} // namespace streamscope
