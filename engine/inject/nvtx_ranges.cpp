#include "inject/nvtx_ranges.h"

#include "inject/process_state.h"
#include "recorder/host_log.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <memory>

namespace streamscope {
namespace {

/// What NVTX returns from a push or a pop when no tool is attached.
constexpr int untracked = NVTX_NO_PUSH_POP_TRACKING;

std::string_view textOf(const char* text)
{
    return permanentText(text != nullptr ? text : "");
}

std::string_view textOf(const wchar_t* text)
{
    std::string narrow;
    for (; text != nullptr && *text != 0; ++text)
        appendUtf8(narrow, static_cast<char32_t>(*text));
    return permanentText(narrow);
}

std::string_view textOf(const nvtxEventAttributes_t* attributes)
{
    switch (attributes != nullptr ? attributes->messageType : 0) {
    case NVTX_MESSAGE_TYPE_ASCII: return textOf(attributes->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE: return textOf(attributes->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED: {
        const auto* text = reinterpret_cast<const char*>(attributes->message.registered);
        return text != nullptr ? text : "";
    }
    default: return "range";
    }
}

/// Null unless the user chose to keep the ranges of this name.
Selection* selectionFor(std::string_view name)
{
    ProcessState& state = *ProcessState::current();
    return !name.empty() && name == state.brief.options.range ? &state.selection : nullptr;
}

HostEvent begin(std::string_view name)
{
    const Time now = monotonicNow();
    if (Selection* selection = selectionFor(name))
        selection->open(now);
    return {.kind = SpanKind::Range, .name = name, .time = {now, now}};
}

/// Returns whether it is worth keeping: a process that never starts CUDA never collects.
bool finish(const HostEvent& range)
{
    if (Selection* selection = selectionFor(range.name))
        selection->close(range.time.end);
    return ProcessState::current()->recording;
}

template <typename Name>
int push(Name name) noexcept
{
    ThreadLog::current().open(begin(textOf(name)));
    return untracked;
}

int pop() noexcept
{
    ThreadLog& log = ThreadLog::current();
    if (const HostEvent* innermost = log.innermost();
        innermost != nullptr && innermost->kind == SpanKind::Range)
        log.close(finish);
    return untracked;
}

/// Ranges that are started and ended by id. A program may end one twice, or make an id up.
struct StartedRanges {
    ProcessState* owner = ProcessState::current();
    std::mutex mutex;
    std::map<nvtxRangeId_t, HostEvent> ranges;
    nvtxRangeId_t lastId = 0;

    static StartedRanges& current()
    {
        static auto* instance = new StartedRanges;
        if (instance->owner != ProcessState::current()) // This is a forked child.
            instance = new StartedRanges;
        return *instance;
    }
};

template <typename Name>
nvtxRangeId_t start(Name name) noexcept
{
    const HostEvent range = begin(textOf(name));
    StartedRanges& started = StartedRanges::current();
    const std::scoped_lock lock{started.mutex};
    return started.ranges.emplace(++started.lastId, range).first->first;
}

void end(nvtxRangeId_t id) noexcept
{
    StartedRanges& started = StartedRanges::current();
    std::unique_lock lock{started.mutex};
    const auto entry = started.ranges.extract(id);
    lock.unlock();
    if (!entry)
        return;
    entry.mapped().time.end = monotonicNow();
    if (finish(entry.mapped()))
        ThreadLog::current().add(entry.mapped());
}

void nameThread(std::uint32_t thread, const char* name) noexcept
{
    if (static_cast<pid_t>(thread) == gettid())
        ThreadLog::current().setName(textOf(name));
}

/// The handle of a domain or a registered string is its text.
template <typename Name>
const char* handleOf(Name name) noexcept
{
    return textOf(name).data();
}

/// All domains share each thread's one stack of ranges.
template <auto function, typename... Arguments>
auto inDomain(nvtxDomainHandle_t /*domain*/, Arguments... arguments) noexcept
{
    return function(arguments...);
}

class FunctionTable {
public:
    FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module)
    {
        if (callbacks.GetModuleFunctionTable(module, &m_table, &m_size) == 0)
            m_size = 0;
    }

    void set(unsigned id, auto* function) const
    {
        if (id < m_size && m_table[id] != nullptr)
            *m_table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }

private:
    NvtxFunctionTable m_table = nullptr;
    unsigned m_size = 0;
};

} // namespace

bool takeOverNvtx(const void* (*exportTable)(std::uint32_t)) noexcept
{
    using Attributes = const nvtxEventAttributes_t*;
    const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(exportTable(NVTX_ETID_CALLBACKS));
    if (callbacks == nullptr || ProcessState::current() == nullptr)
        return false;

    const FunctionTable core{*callbacks, NVTX_CB_MODULE_CORE};
    core.set(NVTX_CBID_CORE_RangePushA, &push<const char*>);
    core.set(NVTX_CBID_CORE_RangePushW, &push<const wchar_t*>);
    core.set(NVTX_CBID_CORE_RangePushEx, &push<Attributes>);
    core.set(NVTX_CBID_CORE_RangePop, &pop);
    core.set(NVTX_CBID_CORE_RangeStartA, &start<const char*>);
    core.set(NVTX_CBID_CORE_RangeStartW, &start<const wchar_t*>);
    core.set(NVTX_CBID_CORE_RangeStartEx, &start<Attributes>);
    core.set(NVTX_CBID_CORE_RangeEnd, &end);
    core.set(NVTX_CBID_CORE_NameOsThreadA, &nameThread);

    const FunctionTable domains{*callbacks, NVTX_CB_MODULE_CORE2};
    domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &inDomain<push<Attributes>, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRangePop, &inDomain<pop>);
    domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &inDomain<start<Attributes>, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &inDomain<end, nvtxRangeId_t>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &inDomain<handleOf<const char*>, const char*>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &inDomain<handleOf<const wchar_t*>, const wchar_t*>);
    domains.set(NVTX_CBID_CORE2_DomainCreateA, &handleOf<const char*>);
    domains.set(NVTX_CBID_CORE2_DomainCreateW, &handleOf<const wchar_t*>);
    return true;
}

} // namespace streamscope
