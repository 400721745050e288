#include "formats/import/database.h"

#include "base/files.h"
#include "base/quantities.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <utility>

namespace streamscope {
namespace {

/// `immutable` makes SQLite take no locks and look for no journal, so it works on read-only media too.
std::string readOnlyUri(const std::filesystem::path& path)
{
    std::string uri = "file://";
    for (const char c : std::filesystem::absolute(path).string())
        uri += c == '/' ? std::string{c} : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    return uri + "?immutable=1";
}

std::string identifier(std::string_view name)
{
    return fmt::format("\"{}\"", fmt::join(split(name, '"'), "\"\""));
}

std::string_view bytesAt(sqlite3_stmt* row, int place)
{
    const auto* const data = static_cast<const char*>(sqlite3_column_blob(row, place));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(row, place))};
}

/// The size of a page and how many there should be, from the file's header.
std::pair<std::uint64_t, std::uint64_t> pagesOf(const std::filesystem::path& path)
{
    InputFile file{path};
    const std::string_view header = file.read();
    const auto bigEndian = [header](std::size_t at, std::size_t length) {
        std::uint64_t value = 0;
        for (const char c : header.substr(std::min(at, header.size()), length))
            value = value << 8U | static_cast<unsigned char>(c);
        return value;
    };
    const std::uint64_t size = bigEndian(16, 2);
    return {size == 1 ? 65536 : std::max<std::uint64_t>(size, 1), bigEndian(28, 4)};
}

} // namespace

Database::Database(const std::filesystem::path& path, const LoadControl& control) : m_control(control)
{
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(readOnlyUri(path).c_str(), &handle,
                                       SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    m_handle.reset(handle, sqlite3_close);
    if (status != SQLITE_OK)
        throw InputError(sqlite3_errstr(status));
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    // Nothing can be written. This only makes SQLite read a file that is shorter than its header says.
    sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    sqlite3_drop_modules(handle, nullptr);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, static_cast<int>(control.limits.stringLength.count()));

    const Statement tables = prepare("SELECT name FROM sqlite_master WHERE type = 'table' LIMIT 10000");
    while (tables && sqlite3_step(tables.get()) == SQLITE_ROW)
        m_tables.emplace_back(bytesAt(tables.get(), 0));
    if (m_tables.empty() && sqlite3_errcode(handle) != SQLITE_DONE)
        throw InputError(
            fmt::format("it is an SQLite database whose list of tables is cut off or corrupt ({})",
                        sqlite3_errmsg(handle)));
    const auto [pageSize, pages] = pagesOf(path);
    const std::uint64_t size = std::filesystem::file_size(path);
    m_isCutShort = size < pageSize * pages;
    m_pages = 1 + static_cast<double>(size) / static_cast<double>(pageSize);
}

Database::Statement Database::prepare(const std::string& query) const
{
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(m_handle.get(), query.c_str(), -1, &statement, nullptr);
    return {statement, sqlite3_finalize};
}

std::string Database::actualName(std::string_view table) const
{
    for (const std::string_view suffix : {"", "_V2", "_V3"}) {
        const std::string wanted = lowercase(table) + lowercase(suffix);
        if (const auto found = std::ranges::find(m_tables, wanted, lowercase); found != m_tables.end())
            return *found;
    }
    return {};
}

bool Database::hasTableStartingWith(std::string_view prefix) const
{
    return std::ranges::any_of(m_tables,
                               [prefix](const std::string& table) { return table.starts_with(prefix); });
}

void Database::reportProgress() const
{
    int pagesRead = 0;
    int unused = 0;
    sqlite3_db_status(m_handle.get(), SQLITE_DBSTATUS_CACHE_MISS, &pagesRead, &unused, 0);
    m_control.reach(pagesRead / m_pages);
}

bool Table::Column::isNull() const
{
    return m_place == 0 || sqlite3_column_type(m_table->m_rows.get(), m_place) == SQLITE_NULL;
}

std::int64_t Table::Column::integer(std::int64_t ifNull) const
{
    return isNull() ? ifNull : sqlite3_column_int64(m_table->m_rows.get(), m_place);
}

std::string_view Table::Column::bytes() const
{
    return isNull() ? std::string_view{} : bytesAt(m_table->m_rows.get(), m_place);
}

Table::Table(const Database& database, std::string_view name)
    : m_database(database), m_name(database.actualName(name))
{
    if (m_name.empty())
        return;
    // This leaves out generated columns, which would run the file's own expressions.
    const Database::Statement columns =
        database.prepare(fmt::format("PRAGMA table_info({})", identifier(m_name)));
    while (columns && sqlite3_step(columns.get()) == SQLITE_ROW)
        m_columns.push_back(lowercase(bytesAt(columns.get(), 1)));
}

Table::Column Table::column(std::string_view name, std::string_view olderName)
{
    for (const std::string_view candidate : {name, olderName}) {
        if (!candidate.empty() && std::ranges::find(m_columns, lowercase(candidate)) != m_columns.end()) {
            m_selected += ", " + identifier(candidate);
            return {*this, ++m_selectedCount};
        }
    }
    return {*this, 0};
}

bool Table::readRows(std::int64_t first, Reading& reading, const std::function<void()>& visit)
{
    constexpr int rowsBetweenReports = 4096;
    sqlite3_reset(m_rows.get());
    sqlite3_bind_int64(m_rows.get(), 1, first);
    int status = SQLITE_ROW;
    for (std::uint64_t count = 0; (status = sqlite3_step(m_rows.get())) == SQLITE_ROW; ++count) {
        const std::int64_t row = sqlite3_column_int64(m_rows.get(), 0);
        if (row < first || row <= reading.lastRow)
            return false; // Damaged pages can lead in a circle.
        // Profilers number the rows of their events from 1 without gaps.
        if (std::exchange(reading.isResuming, false) && row > 0)
            reading.skippedRows += row - std::max<std::int64_t>(reading.lastRow.value_or(0), 0) - 1;
        if (count % rowsBetweenReports == 0)
            m_database.reportProgress();
        reading.lastRow = row;
        visit();
    }
    if (status == SQLITE_TOOBIG)
        throw InputError(fmt::format("it has a string longer than {}, the limit for a trace",
                                     formatBytes(m_database.m_control.limits.stringLength)));
    return status == SQLITE_DONE;
}

void Table::forEachRow(TraceDraft& draft, const std::function<void()>& visit)
{
    if (m_name.empty())
        return;
    m_rows = m_database.prepare(
        fmt::format("SELECT rowid{} FROM {} NOT INDEXED WHERE rowid >= ?", m_selected, identifier(m_name)));
    Reading reading;
    if (m_rows && readRows(std::numeric_limits<std::int64_t>::min(), reading, visit))
        return;
    draft.warn(
        fmt::format("Part of the table {} is cut off or corrupt, so the figures may be too low.", m_name));
    // Seeks past the damage: row by row at first, then in growing strides.
    constexpr std::int64_t farthest = std::int64_t{1} << 40;
    constexpr int mostAttempts = 100'000;
    std::int64_t stride = 1;
    for (int attempt = 0; m_rows && attempt < mostAttempts && stride < farthest && reading.lastRow < farthest;
         ++attempt) {
        const std::optional<std::int64_t> before = reading.lastRow;
        reading.isResuming = true;
        if (readRows(before.value_or(0) + stride, reading, visit))
            break;
        stride = reading.lastRow == before ? stride + 1 + stride / 256 : 1;
    }
    draft.lose("they lie on corrupt pages of the database", reading.skippedRows);
}

} // namespace streamscope
