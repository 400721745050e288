#include "support/import_samples.h"

#include "base/errors.h"
#include "base/files.h"
#include "support/files.h"

#include <fmt/format.h>
#include <rapidjson/reader.h>
#include <sqlite3.h>
#include <zlib.h>

namespace streamscope::test {

std::string gzipped(std::string_view text)
{
    z_stream stream{};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, text.size()), '\0');
    std::string plain{text};
    stream.next_in = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_in = static_cast<uInt>(plain.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

std::string databaseBytes(std::string_view script, std::string_view changes, std::size_t pageSize)
{
    const std::string statements =
        fmt::format("PRAGMA page_size = {}; {} {}", pageSize,
                    readFile(sourcePath("tests/fixtures") / script, mebibyte), changes);
    sqlite3* handle = nullptr;
    sqlite3_open(":memory:", &handle);
    const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database{handle, &sqlite3_close};
    if (sqlite3_exec(handle, statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        throw Error(sqlite3_errmsg(handle));
    sqlite3_int64 size = 0;
    const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes{
        sqlite3_serialize(handle, "main", &size, 0), &sqlite3_free};
    return {bytes.get(), bytes.get() + size};
}

bool isStrictJson(const std::string& text)
{
    rapidjson::StringStream stream{text.c_str()};
    rapidjson::BaseReaderHandler<> ignore;
    return !rapidjson::Reader{}.Parse<rapidjson::kParseValidateEncodingFlag>(stream, ignore).IsError();
}

} // namespace streamscope::test
