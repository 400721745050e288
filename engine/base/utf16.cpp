#include "base/utf16.h"

#include "base/errors.h"

#include <cerrno>
#include <cstdint>

namespace streamscope {

Utf16Decoder::Utf16Decoder(std::string_view head)
    : m_converter(
          ::iconv_open("UTF-8", head.starts_with('\xFE') || head.starts_with('\0') ? "UTF-16BE" : "UTF-16LE"))
{
    if (reinterpret_cast<std::intptr_t>(m_converter) == -1)
        throw InputError("it is UTF-16, which this system's iconv cannot convert; save it as UTF-8");
}

void Utf16Decoder::decode(std::string_view& in, std::span<char>& out)
{
    char* from = const_cast<char*>(in.data()); // iconv only reads.
    char* to = out.data();
    std::size_t left = in.size();
    std::size_t room = out.size();
    while (left > 0 && ::iconv(m_converter, &from, &left, &to, &room) != 0 && errno == EILSEQ && room > 0) {
        from += 2;
        left -= 2;
        *to++ = '\xFF';
        --room;
    }
    in.remove_prefix(in.size() - left);
    out = out.last(room);
}

} // namespace streamscope
