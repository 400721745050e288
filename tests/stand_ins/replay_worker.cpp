// Stands in for streamscope-engine where there is no GPU: it answers each request with the bundled recording
// of the lesson variant that has the same knobs, at the pace at which that was recorded. Name it in
// STREAMSCOPE_ENGINE. REPLAY_FAULT makes it fail in one way: see Fault.
#include "base/installation.h"
#include "formats/native/record_writer.h"
#include "formats/trace_file.h"
#include "protocol/doctor.h"
#include "protocol/order_desk.h"
#include "trace/trace_copy.h"
#include "workload/lessons.h"

#include <unistd.h>

#include <csignal>
#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// All but the first strike in the middle of a pass.
enum class Fault : std::uint8_t { None, NoGpu, Killed, Hung, WrongResult };
constexpr auto namesOf(Fault)
{
    return nameList("none", "no-gpu", "killed", "hung", "wrong-result");
}

TracePtr lessonTraceOf(const Workload& workload)
{
    for (const WorkloadFile& lesson : lessons()) {
        for (const Variant& variant : lesson.variants) {
            if (variant.workload.knobs == workload.knobs && variant.workload.steps == workload.steps)
                return openTrace(lessonTracePath(lesson.id, variant.name));
        }
    }
    throw GpuError("No recording has these knobs.");
}

class Player {
public:
    Player() : m_writer([this](std::string_view bytes) { m_output.write(bytes); }, Medium::Pipe) {}

    void answerProbe()
    {
        Diagnosis diagnosis{.checks = {{"gpu", false, "The driver sees no GPU.", "Check nvidia-smi."}}};
        if (m_fault != Fault::NoGpu) {
            diagnosis = {.checks = {{"gpu", true, "A recording."}, {"cupti", true, "A recording."}},
                         .devices = openTrace(resolveTracePath("sandbox"))->info().devices};
        }
        m_writer.begin(packDiagnosis(diagnosis));
        m_writer.end({});
    }

    void notify(const Notice& notice)
    {
        const std::scoped_lock lock{m_mutex};
        m_writer.notify(notice);
    }

    [[noreturn]] void serve(OrderDesk& desk, Timing timing)
    try {
        if (m_fault == Fault::NoGpu)
            throw GpuError("The driver sees no GPU. Check nvidia-smi.");
        notify({NoticeKind::Ready});
        while (true) {
            const OrderDesk::Job job = desk.take();
            const TracePtr recording = lessonTraceOf(job.order.workload);
            for (std::uint32_t pass = 0; !job.stop.stop_requested() && (pass == 0 || job.order.repeat);
                 ++pass)
                play(*recording, job, pass, timing);
            notify({NoticeKind::Done, job.order.id});
        }
    } catch (const Error& error) {
        notify({NoticeKind::Failure, 0, error.what()});
        _exit(3);
    }

private:
    void play(const Trace& recording, const OrderDesk::Job& job, std::uint32_t pass, Timing timing)
    {
        const std::scoped_lock lock{m_mutex};
        TraceInfo info = recording.info();
        info.request = job.order.id;
        info.pass = pass;
        info.clockOrigin = monotonicNow();
        info.timing = timing == Timing::Off ? timing : info.timing;
        m_writer.begin(info);
        if (timing == Timing::Off) {
            std::this_thread::sleep_for(recording.wall().length());
            m_writer.end(recording.outcome());
            return;
        }
        SpanCopier copier{recording.catalog(), m_writer.catalog()};
        std::vector<SpanId> spans{recording.spanIds().begin(), recording.spanIds().end()};
        std::ranges::stable_sort(spans, {}, [&](SpanId id) { return recording.end(id); });
        for (const MemoryChange& change : recording.memoryChanges())
            m_writer.add(change);
        for (const PoolState& state : recording.poolStates())
            m_writer.add(state);

        for (const SpanId id : spans) {
            while (!job.stop.stop_requested() &&
                   monotonicNow() - info.clockOrigin < recording.end(id) - Time{}) {
                m_writer.notify({NoticeKind::Heartbeat});
                std::this_thread::sleep_for(16ms);
            }
            if (job.stop.stop_requested()) {
                m_writer.end({.ending = Ending::Stopped});
                return;
            }
            m_writer.add(copier.translated(recording.span(id)));
            if (id == spans[spans.size() / 2])
                strike();
        }
        m_writer.end(recording.outcome());
    }

    void strike()
    {
        m_writer.flush();
        if (m_fault == Fault::WrongResult)
            throw GpuError("Wrong result on stream 1.");
        if (m_fault != Fault::None)
            std::raise(m_fault == Fault::Killed ? SIGKILL : SIGSTOP);
    }

    Fault m_fault = parseEnum<Fault>(environmentVariable("REPLAY_FAULT").value_or("none"));
    Descriptor m_output = claimStandardOutput();
    std::mutex m_mutex;
    RecordWriter m_writer;
};

} // namespace
} // namespace streamscope

int main(int count, char** values)
try {
    using namespace streamscope;
    checkProtocol(count > 1 ? values[1] : "");
    Player player;
    if (values[count - 1] == probeArgument) {
        player.answerProbe();
        return 0;
    }
    const std::vector<std::string> arguments(values + 2, values + count);
    const WorkerSetup setup = WorkerSetup::fromArguments(arguments);
    OrderDesk desk;
    std::thread{[&] { player.serve(desk, setup.timing); }}.detach();
    std::thread{[&] {
        for (;; std::this_thread::sleep_for(100ms))
            player.notify({NoticeKind::Heartbeat});
    }}.detach();
    desk.serve(Descriptor{STDIN_FILENO},
               [&](RequestId request) { player.notify({NoticeKind::Done, request}); });
    _exit(0);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 3;
}
