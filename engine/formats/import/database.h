#pragma once

#include "formats/import/trace_draft.h"
#include "formats/trace_file.h"

struct sqlite3;
struct sqlite3_stmt;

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
    friend class Table;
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

/// Reads one table by its columns' names. A table that is missing has no rows, and a column that is
/// missing holds NULL.
class Table {
public:
    /// A value in the row that forEachRow() is at.
    class Column {
    public:
        bool isNull() const;
        std::int64_t integer(std::int64_t ifNull = 0) const;
        /// Text or a blob.
        std::string_view bytes() const;

    private:
        friend class Table;
        Column(const Table& table, int place) : m_table(&table), m_place(place) {}

        const Table* m_table;
        int m_place; ///< 0 for a missing one.
    };

    Table(const Database& database, std::string_view name);
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;

    /// `olderName` is read where there is no `name`.
    Column column(std::string_view name, std::string_view olderName = {});
    /// Steps over damaged pages, and tells `draft` what they held.
    void forEachRow(TraceDraft& draft, const std::function<void()>& visit);

private:
    struct Reading {
        std::optional<std::int64_t> lastRow;
        bool isResuming = false;
        std::uint64_t skippedRows = 0;
    };
    /// Visits the rows from `first` on, and says whether it reached the end of the table.
    bool readRows(std::int64_t first, Reading& reading, const std::function<void()>& visit);

    const Database& m_database;
    std::string m_name;
    std::vector<std::string> m_columns;
    std::string m_selected;
    int m_selectedCount = 0;
    Database::Statement m_rows;
};

} // namespace streamscope
