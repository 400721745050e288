#pragma once

#include "record/python/code_origin.h"
#include "record/python/interpreter.h"

namespace streamscope {

/// The fields of a code object that say where it came from.
struct CodeHead {
    /// Room for those of any version.
    using Bytes = std::array<char, 144>;

    /// None unless `object` is a code object.
    static std::optional<CodeHead> of(const Interpreter& python, const void* object);
    static std::optional<CodeHead> read(const Interpreter& python, const GuardedMemory& memory,
                                        Address object);

    Address file = 0;
    Address name = 0;
    Address lines = 0;
    int firstLine = 0;
    std::uint32_t version = 0; ///< 0: it has none.

    friend bool operator==(const CodeHead&, const CodeHead&) = default;
};

/// A copy of what a stack needs of a code object. Python frees those and uses their addresses again, together
/// with those of their names, so a copy is checked against the object at each use.
class CodeObject {
public:
    /// None where the memory cannot be read, or changed meanwhile.
    static std::optional<CodeObject> read(const Interpreter& python, const GuardedMemory& memory,
                                          const CodeHead& head);

    /// For an object that cannot be freed meanwhile.
    bool isCopyOf(const CodeHead& head) const;
    bool isCopyOf(const CodeHead& head, const GuardedMemory& memory) const;

    const CodeRole& role() const { return m_role; }
    SourceFrame frameAt(int minor, std::int64_t offset) const;
    std::size_t size() const { return sizeof *this + 2 * m_contents.size() + m_lineTable.size(); }

private:
    bool hasSameContents(const GuardedMemory& memory) const;

    CodeHead m_head;
    CodeRole m_role;
    /// The file's, the name's and the line table's objects, each from its length on, and what they held.
    std::array<iovec, 3> m_pieces{};
    std::string m_contents;
    std::string m_file;
    std::string m_function;
    std::string m_lineTable;
};

} // namespace streamscope
