#pragma once

#include "formats/import/cupti_tables.h"

namespace streamscope {

/// The call chains of `nsys profile --cudabacktrace`. They name functions and modules, and no lines.
class NsightBacktraces {
public:
    NsightBacktraces(const Database& database, const CuptiTables& tables, TraceDraft& draft);

    /// Gives a call the site of its `callchainId`, if it has one.
    void describe(SpanDetail& call, Cell chain) const;

private:
    std::unordered_map<std::int64_t, StringId> m_sites;
};

} // namespace streamscope
