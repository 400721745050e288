#pragma once

#include "formats/import/database.h"

// Nsight Systems and nvprof both store CUPTI's activity records, one table a kind, with small differences.
namespace streamscope {

/// Reads the tables that the two have in common, for the importer of either.
class CuptiTables {
public:
    CuptiTables(const Database& database, TraceDraft& draft, Profiler profiler);

    /// The text that a column's value stands for in the table of strings.
    std::string_view text(Cell id) const;

    /// Reads kernels, copies, memsets, whole graphs, waits, and what is known of the streams.
    void readGpuRecords();

    /// Adds a span for each row of `table`, with the row's times and correlation. `describe` gives the rest.
    /// A row without usable times is counted as lost.
    void readSpans(std::string_view table,
                   const std::function<std::pair<LaneId, SpanDetail>(DatabaseRow&)>& describe);

    /// Nsight packs a process and a thread into one number.
    static ProcessId processOf(std::int64_t globalId)
    {
        return static_cast<ProcessId>(globalId >> 24 & 0xFFFFFF);
    }
    static std::int64_t threadOf(std::int64_t globalId) { return globalId & 0xFFFFFF; }

protected:
    void forEachRow(std::string_view table, const std::function<void(DatabaseRow&)>& visit)
    {
        DatabaseRow::forEach(m_database, table, m_draft, visit);
    }

    const Database& m_database;
    TraceDraft& m_draft;

private:
    /// readSpans() for a table of GPU work.
    void readWork(std::string_view table, const std::function<SpanDetail(DatabaseRow&)>& describe);
    LaneId migrationLane(ProcessId process, DeviceId device);
    void readKernels(std::string_view tableName);
    void readCopies(std::string_view tableName);
    void readMigrations();
    void readMemsets();
    void readWholeGraphs();
    void readWaits(std::string_view tableName);
    void describeStreams();

    bool m_isNsight;
    std::unordered_map<std::int64_t, std::string> m_strings;
};

/// "CUPTI_ACTIVITY_KIND_" and `kind`.
std::string activityTable(std::string_view kind);

} // namespace streamscope
