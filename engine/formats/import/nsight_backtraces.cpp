#include "formats/import/nsight_backtraces.h"

#include "trace/labels.h"

#include <fmt/format.h>

#include <cctype>

namespace streamscope {
namespace {

bool startsWithAny(std::string_view text, std::span<const std::string_view> starts)
{
    return std::ranges::any_of(starts, [text](std::string_view start) { return text.starts_with(start); });
}

/// "ns::solve" for "void ns::solve<int>(int)".
std::string bareName(std::string_view symbol)
{
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    const std::string full = demangled(std::string{symbol});
    std::string name;
    int depth = 0;
    for (std::string_view rest = full; !rest.empty(); rest.remove_prefix(1)) {
        const char letter = rest.front();
        if (rest.starts_with(anonymous))
            rest.remove_prefix(anonymous.size() - 1);
        else if (letter == '<' || letter == '>')
            depth = std::max(depth + (letter == '<' ? 1 : -1), 0);
        else if (depth == 0 && (letter == '(' || letter == '['))
            break;
        else if (depth == 0 && letter == ' ')
            name.clear();
        else if (depth == 0)
            name += letter;
    }
    return name;
}

/// CUDA itself, the profiler, and what only hands a call on. The runtime is often linked into the program.
bool isPlumbing(std::string_view function, std::string_view module)
{
    constexpr auto modules =
        nameList("libcuda.", "libcudart", "libcupti", "libToolsInjection", "libc.", "libc-", "libpthread",
                 "libstdc++", "libc10", "libpython", "python", "[");
    constexpr auto functions =
        nameList("0x", "libcudart", "__cuda", "__device_stub", "__wrapper__device_stub",
                 "cudart::", "thrust::", "cub::", "cuda::", "std::", "c10::", "_start");
    const auto isCall = [function](std::string_view start) {
        return function.size() > start.size() && function.starts_with(start) &&
               std::isupper(static_cast<unsigned char>(function[start.size()])) != 0;
    };
    return function.empty() || isCall("cuda") || isCall("cu") || startsWithAny(function, functions) ||
           startsWithAny(module, modules);
}

} // namespace

NsightBacktraces::NsightBacktraces(const Database& database, const CuptiTables& tables, TraceDraft& draft)
{
    // Chains share nearly all their frames, and naming one is slow.
    std::map<std::pair<std::int64_t, std::int64_t>, StringId> frames;
    std::unordered_map<std::int64_t, std::int64_t> depths;
    DatabaseRow::forEach(database, "CUDA_CALLCHAINS", draft, [&](DatabaseRow& row) {
        if (row("unresolved").integer() != 0)
            return;
        const auto [frame, isNew] =
            frames.try_emplace({row("symbol").integer(-1), row("module").integer(-1)}, StringId::Empty);
        if (isNew) {
            const std::string function = bareName(tables.text(row("symbol")));
            const std::string_view path = tables.text(row("module"));
            const std::string_view module = path.substr(path.find_last_of("/\\") + 1);
            if (!isPlumbing(function, module))
                frame->second =
                    draft.name(fmt::format("{}(){}{}", function, module.empty() ? "" : ", ", module));
        }
        if (frame->second == StringId::Empty)
            return;
        const std::int64_t chain = row("id").integer();
        const std::int64_t depth = row("stackDepth").integer();
        if (const auto [innermost, isFirst] = depths.try_emplace(chain, depth);
            isFirst || depth < innermost->second) {
            innermost->second = depth;
            m_sites[chain] = frame->second;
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
