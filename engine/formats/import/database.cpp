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
        m_tables.emplace_back(Cell{sqlite3_column_value(tables.get(), 0)}.bytes());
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

bool Cell::isNull() const
{
    return m_value == nullptr || sqlite3_value_type(m_value) == SQLITE_NULL;
}

std::int64_t Cell::integer(std::int64_t ifNull) const
{
    return isNull() ? ifNull : sqlite3_value_int64(m_value);
}

std::string_view Cell::bytes() const
{
    if (isNull())
        return {};
    return {static_cast<const char*>(sqlite3_value_blob(m_value)),
            static_cast<std::size_t>(sqlite3_value_bytes(m_value))};
}

DatabaseRow::DatabaseRow(const Database& database, const std::string& table)
    : m_database(database),
      m_from(fmt::format(" FROM {} NOT INDEXED WHERE rowid >= ?", identifier(table))),
      m_queries{database.prepare(m_selected + m_from)}
{
    // This leaves out generated columns, which would run the file's own expressions.
    const Database::Statement columns =
        database.prepare(fmt::format("PRAGMA table_info({})", identifier(table)));
    while (columns && sqlite3_step(columns.get()) == SQLITE_ROW)
        m_columns.push_back(lowercase(Cell{sqlite3_column_value(columns.get(), 1)}.bytes()));
}

int DatabaseRow::select(std::string_view column)
{
    if (std::ranges::find(m_columns, lowercase(column)) == m_columns.end())
        return 0;
    m_selected += ", " + identifier(column);
    sqlite3_stmt* const query = m_queries.emplace_back(m_database.prepare(m_selected + m_from)).get();
    sqlite3_bind_int64(query, 1, *m_lastRow);
    sqlite3_step(query); // A failure comes again at the next step, and is dealt with there.
    return sqlite3_column_count(query) - 1;
}

Cell DatabaseRow::operator()(const char* name, const char* olderName)
{
    auto known = std::ranges::find(m_placeOfLiteral, name, &std::pair<const char*, int>::first);
    if (known == m_placeOfLiteral.end())
        known = m_placeOfLiteral.emplace(known, name, select(name));
    if (known->second == 0)
        return olderName != nullptr ? (*this)(olderName) : Cell{nullptr};
    return Cell{sqlite3_column_value(m_queries.back().get(), known->second)};
}

bool DatabaseRow::readFrom(std::int64_t first, const std::function<void(DatabaseRow&)>& visit)
{
    constexpr int rowsBetweenReports = 4096;
    sqlite3_reset(m_queries.back().get());
    sqlite3_bind_int64(m_queries.back().get(), 1, first);
    int status = SQLITE_ROW;
    for (std::uint64_t count = 0; (status = sqlite3_step(m_queries.back().get())) == SQLITE_ROW; ++count) {
        const std::int64_t row = sqlite3_column_int64(m_queries.back().get(), 0);
        if (row < first || row <= m_lastRow)
            return false; // Damaged pages can lead in a circle.
        // Profilers number the rows of their events from 1 without gaps.
        if (std::exchange(m_isResuming, false) && row > 0)
            m_skippedRows += row - std::max<std::int64_t>(m_lastRow.value_or(0), 0) - 1;
        if (count % rowsBetweenReports == 0)
            m_database.reportProgress();
        m_lastRow = row;
        visit(*this);
    }
    if (status == SQLITE_TOOBIG)
        throw InputError(fmt::format("it has a string longer than {}, the limit for a trace",
                                     formatBytes(m_database.m_control.limits.stringLength)));
    return status == SQLITE_DONE;
}

void DatabaseRow::forEach(const Database& database, std::string_view table, TraceDraft& draft,
                          const std::function<void(DatabaseRow&)>& visit)
{
    const std::string name = database.actualName(table);
    if (name.empty())
        return;
    DatabaseRow row{database, name};
    if (row.m_queries.back() && row.readFrom(std::numeric_limits<std::int64_t>::min(), visit))
        return;

    draft.warn(
        fmt::format("Part of the table {} is cut off or corrupt, so the figures may be too low.", name));
    // Seeks past the damage: row by row at first, then in growing strides.
    constexpr std::int64_t farthest = std::int64_t{1} << 40;
    constexpr int mostAttempts = 100'000;
    std::int64_t stride = 1;
    for (int attempt = 0;
         row.m_queries.back() && attempt < mostAttempts && stride < farthest && row.m_lastRow < farthest;
         ++attempt) {
        const std::optional<std::int64_t> before = row.m_lastRow;
        row.m_isResuming = true;
        if (row.readFrom(before.value_or(0) + stride, visit))
            break;
        stride = row.m_lastRow == before ? stride + 1 + stride / 256 : 1;
    }
    draft.lose("they lie on corrupt pages of the database", row.m_skippedRows);
}

} // namespace streamscope
