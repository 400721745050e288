#pragma once

#include <iconv.h>

#include <span>
#include <string_view>

namespace streamscope {

/// Turns what PowerShell's `>` and Notepad's "Unicode" write into UTF-8. Half a surrogate pair becomes a byte
/// that is not UTF-8, for the text's reader to treat like any other.
class Utf16Decoder {
public:
    /// The text's first two bytes give its byte order: a mark, or else an ASCII character.
    explicit Utf16Decoder(std::string_view head);
    ~Utf16Decoder() { ::iconv_close(m_converter); }
    Utf16Decoder(const Utf16Decoder&) = delete;
    Utf16Decoder& operator=(const Utf16Decoder&) = delete;

    static bool isMarked(std::string_view head)
    {
        return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
    }

    /// Decodes as many whole characters as fit, and moves both arguments past them.
    void decode(std::string_view& in, std::span<char>& out);

private:
    iconv_t m_converter;
};

} // namespace streamscope
