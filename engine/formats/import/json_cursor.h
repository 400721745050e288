#pragma once

#include "formats/trace_file.h"

#include <bit>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// JSON as profilers write it. The libraries stop at the first unknown escape or stray byte, round long
// timestamps to doubles, and cannot resume after an error, so this is our own.
namespace streamscope::json {

/// The zeros that must follow the text: the scanner reads whole blocks, and a zero ends every scan.
inline constexpr std::size_t padding = 64;

/// A value as it stands in the file: a string without its quotes, a bare token, or a whole container.
using Raw = std::string_view;

/// Unknown escapes stay as they are, and so does every backslash in a string that has one: a Windows path.
std::string unescaped(Raw text);
/// A decimal number times 10 to the `power`, rounded half to even. No floating point is involved.
std::optional<std::int64_t> scaledNumber(Raw text, int power);

/// A whole number however it is written: 33.0, 3.3e1, 33,0 or 4,096. Any other number is rounded.
std::optional<std::int64_t> wholeNumber(Raw text);

/// wholeNumber(), quicker for plain digits.
inline std::optional<std::int64_t> integer(Raw text)
{
    constexpr std::size_t safeDigits = 18;
    std::int64_t value = 0;
    if (text.empty() || text.size() > safeDigits)
        return wholeNumber(text);
    for (const char c : text) {
        if (c < '0' || c > '9')
            return wholeNumber(text);
        value = value * 10 + (c - '0');
    }
    return value;
}

/// scaledNumber(text, 3), quicker for the usual "4458676522690.655".
std::optional<std::int64_t> thousandths(Raw text);

constexpr bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

constexpr bool isSpace(char c)
{
    return static_cast<unsigned char>(c - 1) < ' ';
}

/// The first byte at or after `at` that is 0 or one of `Stops`. With ' ' among them, any below it stops too.
template <char... Stops>
[[gnu::always_inline]] inline const char* findAny(const char* at)
{
    constexpr char highestControl = ((Stops == ' ') || ...) ? ' ' : '\0';
#ifdef __SSE2__
    for (;; at += sizeof(__m128i)) {
        const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
        __m128i hits =
            _mm_cmpeq_epi8(_mm_subs_epu8(block, _mm_set1_epi8(highestControl)), _mm_setzero_si128());
        ((hits = _mm_or_si128(hits, _mm_cmpeq_epi8(block, _mm_set1_epi8(Stops)))), ...);
        if (const auto mask = static_cast<unsigned>(_mm_movemask_epi8(hits)); mask != 0)
            return at + std::countr_zero(mask);
    }
#else
    while (static_cast<unsigned char>(*at) > highestControl && ((*at != Stops) && ...))
        ++at;
    return at;
#endif
}

/// Walks over JSON in memory. It accepts trailing commas, missing values, bare words such as `nan`, and
/// members whose numbers have a locale's commas or spaces in them.
/// After a syntax error it stands at the end, so every loop over it stops. Past a limit it throws InputError.
class Cursor {
public:
    /// `text` must be followed by `padding` zeros.
    Cursor(std::string_view text, const ImportLimits& limits)
        : m_at(text.data()), m_end(text.data() + text.size()), m_limits(&limits)
    {
    }

    const char* position() const { return m_at; }
    std::string_view rest() const { return {m_at, m_end}; }
    void moveTo(const char* position) { m_at = position; }
    bool failed() const { return m_failedAt != nullptr; }
    /// Whether more text might have mended the error.
    bool ranOut() const { return m_failedAt >= m_end; }

    /// The next character that is not a space. 0 at the end.
    [[gnu::always_inline]] char peek()
    {
        while (isSpace(*m_at))
            ++m_at;
        return *m_at;
    }

    [[gnu::always_inline]] bool accept(char expected)
    {
        if (peek() != expected)
            return false;
        ++m_at;
        return true;
    }

    [[gnu::always_inline]] void expect(char expected)
    {
        if (!accept(expected))
            fail();
    }

    [[gnu::always_inline]] void fail()
    {
        if (!failed())
            m_failedAt = m_at;
        m_at = nothing.data();
    }

    /// Any value.
    [[gnu::always_inline]] Raw value()
    {
        const char first = peek();
        const char* const start = m_at;
        if (first == '"')
            return string();
        if (first == '{' || first == '[') {
            *this = afterContainer(*this);
            return failed() ? Raw{} : Raw{start, m_at};
        }
        m_at = findAny<' ', ',', '}', ']', '"'>(m_at);
        // No key begins with a digit, so in an object 0,25 is one number.
        while ((*m_at == ',' || *m_at == ' ') && isDigit(m_at[1]) && !m_isInArray) [[unlikely]]
            m_at = findAny<' ', ',', '}', ']', '"'>(m_at + 1);
        return {start, m_at};
    }

    /// A member's name and the colon after it.
    [[gnu::always_inline]] Raw key()
    {
        if (peek() != '"') {
            fail();
            return {m_at, m_at};
        }
        const Raw name = string();
        expect(':');
        return name;
    }

    /// Calls `readValue` with each key of an object. It must read the value. Anything else is stepped over.
    template <typename Reader>
    void members(Reader readValue)
    {
        items('{', '}', [&] { readValue(key()); });
    }

    /// Calls `readValue` for each element of an array, likewise.
    template <typename Reader>
    void elements(Reader readValue)
    {
        items('[', ']', readValue);
    }

    /// Empty for `null`.
    std::string text()
    {
        const bool isBare = peek() != '"';
        const Raw raw = value();
        return isBare && raw == "null" ? std::string{} : unescaped(raw);
    }
    std::int64_t number() { return integer(value()).value_or(0); }

private:
    static constexpr std::array<char, padding> nothing{};

    template <typename Reader>
    void items(char open, char close, Reader readItem)
    {
        if (!accept(open)) {
            value();
            return;
        }
        if (++m_depth > m_limits->nesting)
            refuseNesting(*m_limits);
        const bool wasInArray = std::exchange(m_isInArray, open == '[');
        while (!accept(close) && !failed()) {
            readItem();
            if (!accept(',') && peek() != close)
                fail();
        }
        m_isInArray = wasInArray;
        --m_depth;
    }

    [[gnu::always_inline]] Raw string()
    {
        const char* const start = m_at + 1;
        m_at = findAny<'"', '\\'>(start);
        if (*m_at != '"') [[unlikely]]
            m_at = closingQuote(m_at, m_end);
        const Raw content{start, m_at};
        if (content.size() > m_limits->stringLength.size()) [[unlikely]]
            refuseString(*m_limits);
        if (*m_at == '"') [[likely]]
            ++m_at;
        else
            fail();
        return content;
    }

    // These take no reference to the cursor, which lets the compiler keep it in registers.
    static Cursor afterContainer(Cursor cursor);
    static const char* closingQuote(const char* at, const char* end);
    [[noreturn]] static void refuseNesting(const ImportLimits& limits);
    [[noreturn]] static void refuseString(const ImportLimits& limits);

    const char* m_at;
    const char* m_end;
    const char* m_failedAt = nullptr;
    const ImportLimits* m_limits;
    int m_depth = 0;
    bool m_isInArray = false;
};

} // namespace streamscope::json
