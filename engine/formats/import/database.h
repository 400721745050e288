#pragma once

#include "formats/import/trace_draft.h"
#include "formats/trace_file.h"

struct sqlite3;
struct sqlite3_stmt;
struct sqlite3_value;

namespace streamscope {

/// A profiler's SQLite file. It is never written to or locked, and its views and triggers never run.
class Database {
public:
    /// Throws InputError where not even the list of tables can be read.
    Database(const std::filesystem::path& path, const LoadControl& control);

    bool has(std::string_view table) const { return !actualName(table).empty(); }
    bool hasTableStartingWith(std::string_view prefix) const;
    bool isCutShort() const { return m_isCutShort; }

private:
    friend class DatabaseRow;
    using Statement = std::shared_ptr<sqlite3_stmt>;

    /// Null where SQLite refuses it.
    Statement prepare(const std::string& query) const;
    std::string actualName(std::string_view table) const;
    void reportProgress() const;

    const LoadControl& m_control;
    std::shared_ptr<sqlite3> m_handle;
    std::vector<std::string> m_tables;
    double m_pages = 1;
    bool m_isCutShort = false;
};

/// One value of a row.
class Cell {
public:
    explicit Cell(sqlite3_value* value) : m_value(value) {}

    bool isNull() const;
    std::int64_t integer(std::int64_t ifNull = 0) const;
    /// Text or a blob.
    std::string_view bytes() const;

private:
    sqlite3_value* m_value;
};

/// Reads one table by its columns' names. A table that is missing has no rows, and a column that is
/// missing holds NULL.
class DatabaseRow {
public:
    /// Steps over damaged pages, and tells `draft` what they held.
    static void forEach(const Database& database, std::string_view table, TraceDraft& draft,
                        const std::function<void(DatabaseRow&)>& visit);

    /// `olderName` is read where there is no `name`. Both must be literals: each is looked up only once, and
    /// is known by its address from then on.
    Cell operator()(const char* name, const char* olderName = nullptr);

private:
    DatabaseRow(const Database& database, const std::string& table);

    /// Adds a column to the query, which stays at its row. Returns its place, or 0 if the table lacks it.
    int select(std::string_view column);

    /// Visits the rows from `first` on, and says whether it reached the end of the table.
    bool readFrom(std::int64_t first, const std::function<void(DatabaseRow&)>& visit);

    const Database& m_database;
    std::vector<std::string> m_columns;
    std::string m_selected = "SELECT rowid";
    std::string m_from;
    std::vector<std::pair<const char*, int>> m_placeOfLiteral;
    /// The last is in use. The others hold the values that they have given.
    std::vector<Database::Statement> m_queries;
    std::optional<std::int64_t> m_lastRow;
    bool m_isResuming = false;
    std::uint64_t m_skippedRows = 0;
};

} // namespace streamscope
