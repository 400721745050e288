#pragma once

#include "formats/native/record_decoder.h"
#include "formats/native/record_writer.h"
#include "record/collector/machine_costs.h"
#include "record/collector/power_gauge.h"
#include "record/collector/stack_resolver.h"

namespace streamscope {

/// Makes one trace of the streams that a program's processes send. They share the machine's clock.
class MergedTrace {
public:
    /// One process's stream.
    class Feed final : TraceSink {
    public:
        explicit Feed(MergedTrace& trace);

        /// Throws InputError for bytes that are no stream.
        void feed(std::string_view bytes) { m_decoder.feed(bytes); }
        /// If its stream has not said how it ended.
        void finish(Ending ending) { m_decoder.finish(ending); }

    private:
        CatalogBuilder& catalog() override { return m_trace.m_writer.catalog(); }
        void setInfo(const TraceInfo& info) override;
        void add(const Span& span) override;
        void add(const MemoryChange& change) override;
        void add(const PoolState& state) override;
        void advance(Time /*now*/) override {}
        void lose(std::string_view reason, std::uint64_t count) override
        {
            m_trace.m_writer.lose(reason, count);
        }
        void warn(std::string_view message) override { m_trace.m_writer.warn(message); }
        void end(const Outcome& outcome) override;

        void addSwapUses(const std::vector<SwapUse>& uses);
        void learnOfGpu(const Notice& notice);

        MergedTrace& m_trace;
        TraceInfo m_process;
        std::string m_label = "a process";
        std::vector<SwapUse> m_swaps;
        std::map<DeviceId, Bytes> m_cached;
        RecordDecoder m_decoder;
    };

    MergedTrace(RecordWriter& writer, TraceInfo info);

    /// While the viewer lags, records are counted instead of sent.
    void setCongested(bool congested);
    /// Warns of each swap that found nothing to act on.
    void remarkOnSwaps();
    bool sawProcess() const { return !m_info.processes.empty(); }
    bool sawSpan() const { return m_sawSpan; }
    /// Whether a process could not be recorded.
    bool sawFailure() const { return m_sawFailure; }
    /// The worst of its processes' endings.
    Ending ending() const { return m_ending; }
    /// Whether the recorder's cost on this machine is unknown, and measureCosts() could find it.
    bool lacksCosts() const;
    /// It uses the GPU for a second or two, so the program must have ended.
    void measureCosts();
    /// Stops reading the GPUs' power, and puts what they drew into the trace.
    void finishGauges();

private:
    bool admits();
    void gauge(const Span& span);
    void addCosts(std::span<const RecorderCost> costs);

    RecordWriter& m_writer;
    TraceInfo m_info;
    StackResolver m_resolver;
    std::map<DeviceId, Bytes> m_cached; ///< By the caches of all processes.
    std::optional<MachineCosts> m_machineCosts;
    std::map<DeviceId, std::string> m_busIds;
    std::unordered_map<StringId, bool> m_computes; ///< For each kernel. One that communicates mostly waits.
    std::map<DeviceId, PowerGauge> m_gauges;       ///< Of those that have run a kernel.
    bool m_congested = false;
    bool m_sawSpan = false;
    bool m_sawFailure = false;
    std::uint64_t m_dropped = 0;
    Ending m_ending = Ending::Complete;
};

} // namespace streamscope
