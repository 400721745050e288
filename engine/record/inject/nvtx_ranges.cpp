#include "record/inject/nvtx_ranges.h"

#include "record/inject/nvtx_payloads.h"
#include "record/inject/process_state.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <bit>

namespace streamscope {
namespace {

/// What NVTX returns from a push or a pop when no tool is attached.
constexpr int untracked = NVTX_NO_PUSH_POP_TRACKING;

std::string_view textOf(const char* text)
{
    return ProcessState::current()->rangeNames.keep(text != nullptr ? text : "");
}

std::string_view textOf(const wchar_t* text)
{
    std::string narrow;
    for (; text != nullptr && *text != 0; ++text)
        appendUtf8(narrow, static_cast<char32_t>(*text));
    return textOf(narrow.c_str());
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
bool finish(HostEvent& range)
{
    if (Selection* selection = selectionFor(range.name))
        selection->close(range.time.end);
    return ProcessState::current()->recording;
}

template <typename Name>
void nameThread(std::uint32_t thread, Name name) noexcept
{
    if (static_cast<pid_t>(thread) == gettid())
        ThreadLog::current().setName(textOf(name));
}

/// The handle of a domain or a registered string is its text.
template <typename Name>
const char* createDomain(Name name) noexcept
{
    return textOf(name).data();
}

template <typename Name>
const char* registerString(RangeDomain /*domain*/, Name name) noexcept
{
    return textOf(name).data();
}

template <auto function, typename Name>
auto inDomain(RangeDomain domain, Name name) noexcept
{
    return function(domain, textOf(name));
}

template <auto function, typename Name>
auto inDefaultDomain(Name name) noexcept
{
    return function(nullptr, textOf(name));
}

int pushInDomain(RangeDomain domain, const nvtxEventAttributes_t* attributes) noexcept
{
    // NVTX_PAYLOAD_TYPE_EXT: the payload is the address of a list, and the field after it is its length.
    constexpr auto extendedPayload = static_cast<std::int32_t>(0xDFBD0009);
    HostEvent range = begin(textOf(attributes));
    if (attributes != nullptr && attributes->payloadType == extendedPayload && attributes->reserved0 > 0 &&
        attributes->payload.ullValue != 0)
        range.site =
            argumentsInPayloads(domain, range.name, std::bit_cast<const void*>(attributes->payload.ullValue),
                                static_cast<std::size_t>(attributes->reserved0));
    ThreadLog::current().pushRange(domain, range);
    return untracked;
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

int nvtx::push(RangeDomain domain, std::string_view name) noexcept
{
    ThreadLog::current().pushRange(domain, begin(name));
    return untracked;
}

int nvtx::pop(RangeDomain domain) noexcept
{
    ThreadLog::current().popRange(domain, finish);
    return untracked;
}

std::uint64_t nvtx::start(RangeDomain /*domain*/, std::string_view name) noexcept
{
    return HostLog::startRange(begin(name));
}

void nvtx::end(RangeDomain /*domain*/, std::uint64_t id) noexcept
{
    HostLog::endRange(id, finish);
}

void nvtx::mark(RangeDomain /*domain*/, std::string_view name) noexcept
{
    const Time now = monotonicNow();
    if (ProcessState::current()->recording)
        ThreadLog::current().add({.kind = SpanKind::Range, .name = name, .time = {now, now}});
}

bool takeOverNvtx(const void* (*exportTable)(std::uint32_t)) noexcept
{
    using Attributes = const nvtxEventAttributes_t*;
    const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(exportTable(NVTX_ETID_CALLBACKS));
    if (callbacks == nullptr || ProcessState::current() == nullptr)
        return false;

    const FunctionTable core{*callbacks, NVTX_CB_MODULE_CORE};
    core.set(NVTX_CBID_CORE_RangePushA, &inDefaultDomain<nvtx::push, const char*>);
    core.set(NVTX_CBID_CORE_RangePushW, &inDefaultDomain<nvtx::push, const wchar_t*>);
    core.set(NVTX_CBID_CORE_RangePushEx, &inDefaultDomain<nvtx::push, Attributes>);
    core.set(NVTX_CBID_CORE_RangePop, +[] { return nvtx::pop(nullptr); });
    core.set(NVTX_CBID_CORE_RangeStartA, &inDefaultDomain<nvtx::start, const char*>);
    core.set(NVTX_CBID_CORE_RangeStartW, &inDefaultDomain<nvtx::start, const wchar_t*>);
    core.set(NVTX_CBID_CORE_RangeStartEx, &inDefaultDomain<nvtx::start, Attributes>);
    core.set(NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { nvtx::end(nullptr, id); });
    core.set(NVTX_CBID_CORE_MarkA, &inDefaultDomain<nvtx::mark, const char*>);
    core.set(NVTX_CBID_CORE_MarkW, &inDefaultDomain<nvtx::mark, const wchar_t*>);
    core.set(NVTX_CBID_CORE_MarkEx, &inDefaultDomain<nvtx::mark, Attributes>);
    core.set(NVTX_CBID_CORE_NameOsThreadA, &nameThread<const char*>);
    core.set(NVTX_CBID_CORE_NameOsThreadW, &nameThread<const wchar_t*>);

    const FunctionTable domains{*callbacks, NVTX_CB_MODULE_CORE2};
    domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &pushInDomain);
    domains.set(NVTX_CBID_CORE2_DomainRangePop, &nvtx::pop);
    domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &inDomain<nvtx::start, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &nvtx::end);
    domains.set(NVTX_CBID_CORE2_DomainMarkEx, &inDomain<nvtx::mark, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &registerString<const char*>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &registerString<const wchar_t*>);
    domains.set(NVTX_CBID_CORE2_DomainCreateA, &createDomain<const char*>);
    domains.set(NVTX_CBID_CORE2_DomainCreateW, &createDomain<const wchar_t*>);
    return true;
}

} // namespace streamscope
