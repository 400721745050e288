#pragma once

#include "base/errors.h"
#include "base/text.h"

#include <array>
#include <span>
#include <string_view>

// An enumeration gets names for files and commands by declaring, beside it,
//     constexpr auto namesOf(Colour) { return nameList("red", "green"); }
// with one name for each enumerator, in order from 0.
namespace streamscope {

template <typename... Names>
constexpr auto nameList(Names... names)
{
    return std::array<std::string_view, sizeof...(Names)>{names...};
}

template <typename Enum>
concept NamedEnum = requires(Enum value) { namesOf(value); };

template <NamedEnum Enum>
inline constexpr auto enumNames = namesOf(Enum{});

template <NamedEnum Enum>
constexpr std::string_view nameOf(Enum value)
{
    return enumNames<Enum>.at(static_cast<std::size_t>(value));
}

/// Throws InputError, with the nearest name. `what` says what kind of thing was expected.
template <NamedEnum Enum>
Enum parseEnum(std::string_view text, std::string_view what = "value")
{
    for (std::size_t index = 0; index < enumNames<Enum>.size(); ++index) {
        if (sameName(enumNames<Enum>[index], text))
            return static_cast<Enum>(index);
    }
    throw InputError(unknownName(what, text, enumNames<Enum>));
}

} // namespace streamscope
