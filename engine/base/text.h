#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace streamscope {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool startsWithAny(std::string_view text, std::span<const std::string_view> starts);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether two names are the same to a person: letter case, outer spaces, and `-`, `_` or a space
/// between words make no difference.
bool sameName(std::string_view a, std::string_view b);
/// Equal for names that are the same in that way.
std::string nameKey(std::string_view name);

/// The candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearestName(std::string_view typed,
                                            std::span<const std::string_view> candidates);

/// "unknown knob 'strems'; did you mean 'streams'?", or the list of candidates when none is close.
std::string unknownName(std::string_view what, std::string_view typed,
                        std::span<const std::string_view> candidates);

/// "1 kernel", "2 kernels". `plural` is for nouns that do not just take an s.
std::string counted(std::size_t count, std::string_view noun, std::string_view plural = {});

void appendUtf8(std::string& text, char32_t point);

/// With U+FFFD in place of each byte that is not part of a UTF-8 character.
std::string validUtf8(std::string_view text);

/// Valid UTF-8 with a space for each control character, so that a name from a file cannot drive a terminal.
std::string terminalSafe(std::string_view text);

/// A word that any POSIX shell reads as exactly this text.
std::string quotedWord(std::string_view word);

} // namespace streamscope
