#include "formats/import/nsight_backtraces.h"

#include "trace/native_frames.h"

#include <fmt/format.h>

namespace streamscope {

NsightBacktraces::NsightBacktraces(const Database& database, const CuptiTables& tables, TraceDraft& draft)
{
    // Chains share nearly all their frames, and naming one is slow.
    std::map<std::pair<std::int64_t, std::int64_t>, std::pair<FrameOrigin, StringId>> frames;
    std::unordered_map<std::int64_t, std::pair<FrameOrigin, std::int64_t>> bestOfChain;
    DatabaseRow::forEach(database, "CUDA_CALLCHAINS", draft, [&](DatabaseRow& row) {
        if (row("unresolved").integer() != 0)
            return;
        const auto [frame, isNew] =
            frames.try_emplace({row("symbol").integer(-1), row("module").integer(-1)});
        auto& [origin, site] = frame->second;
        if (isNew) {
            const std::string function = bareFunctionName(tables.text(row("symbol")));
            const std::string_view path = tables.text(row("module"));
            const std::string_view module = path.substr(path.find_last_of("/\\") + 1);
            origin = originOfFrame(function, module);
            if (origin != FrameOrigin::Plumbing)
                site = draft.name(fmt::format("{}(){}{}", function, module.empty() ? "" : ", ", module));
        }
        if (origin == FrameOrigin::Plumbing)
            return;
        const std::int64_t chain = row("id").integer();
        const std::pair standing{origin, row("stackDepth").integer()};
        if (const auto [best, isFirst] = bestOfChain.try_emplace(chain, standing);
            isFirst || standing < best->second) {
            best->second = standing;
            m_sites[chain] = site;
        }
    });
}

void NsightBacktraces::describe(SpanDetail& call, Cell chain) const
{
    // Older exports have 0 where newer ones have NULL.
    if (const auto site = m_sites.find(chain.integer()); chain.integer() != 0 && site != m_sites.end())
        call.site = site->second;
}

} // namespace streamscope
