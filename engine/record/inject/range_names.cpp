#include "record/inject/range_names.h"

namespace streamscope {
namespace {

constexpr Bytes roomInFull = mebibyte * 16;
constexpr std::string_view digits = "0123456789";

/// "aten::mm, seq = 5, op_id = 871, sizes = [[8, 4]], input_op_ids = [(869,0)]" keeps its sizes.
std::string withoutSerialNumbers(std::string_view given)
{
    std::string name{given.substr(0, given.rfind(", input_op_ids = ["))};
    for (const std::string_view label : {", seq = ", ", op_id = "}) {
        const std::size_t at = name.find(label);
        if (at != std::string::npos)
            name.erase(at, name.find_first_not_of(digits, at + label.size()) - at);
    }
    return name;
}

std::string withoutNumbers(std::string_view name)
{
    std::string pattern;
    for (const char letter : name) {
        if (digits.find(letter) == std::string_view::npos)
            pattern += letter;
        else if (!pattern.ends_with('#'))
            pattern += '#';
    }
    return pattern;
}

} // namespace

std::string_view RangeNames::keep(std::string_view name)
{
    std::string plain;
    if (name.find(" = ") != std::string_view::npos)
        name = plain = withoutSerialNumbers(name);
    const std::scoped_lock lock{m_mutex};
    if (const auto known = m_names.find(name); known != m_names.end())
        return *known;
    if (m_names.size() < mostInFull && m_size < roomInFull)
        return add(std::string{name});

    m_hasOverflowed = true;
    std::string pattern = withoutNumbers(name);
    const bool hasRoom = m_names.size() < mostInFull * 2 && m_size < roomInFull * 2;
    return add(hasRoom || m_names.contains(pattern) ? std::move(pattern) : "(too many names)");
}

std::string_view RangeNames::add(std::string name)
{
    const auto [kept, isNew] = m_names.insert(std::move(name));
    m_size += bytesOf(isNew ? kept->size() : 0);
    return *kept;
}

} // namespace streamscope
