#include "record/inject/process_recorder.h"

#include "base/installation.h"
#include "formats/native/record_writer.h"
#include "protocol/local_socket.h"
#include "protocol/meter_protocol.h"
#include "record/cupti/cupti_claims.h"
#include "record/cupti/cupti_recorder.h"
#include "record/cupti/driver_library.h"
#include "record/cupti/loaded_objects.h"
#include "record/inject/process_state.h"
#include "record/inject/swap_steering.h"
#include "record/python/pause_sampler.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <future>
#include <semaphore>
#include <thread>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick = 15ms;
/// Beyond this nothing is collected, so the logs and CUPTI's buffers fill, drop records and count them.
constexpr Bytes mostUnsent = mebibyte * 8;
/// The longest that a program's exit waits for its last records.
constexpr Duration timeToFinish = 3s;
/// Drivers on which host_function_timer.h was seen to work.
constexpr std::array driversThatTimeCallbacks{13000};

RecorderOptions recorderOptionsFor(const RecordOptions& options, CallSites* sites)
{
    const DriverLibrary* driver = DriverLibrary::find();
    const bool tried =
        driver != nullptr && std::ranges::count(driversThatTimeCallbacks, driver->version()) > 0;
    const bool timesCallbacks =
        options.callbacks == CallbackTiming::Auto ? tried : options.callbacks == CallbackTiming::On;
    return {.calls = !options.light,
            .work = !options.hostOnly,
            .tracer = {.isUsersProgram = true, .hostFunctions = timesCallbacks, .sites = sites},
            .wholeGraphs = options.graphs == GraphDetail::Whole};
}

ProcessInfo thisProcessAt(const JobPlace& place)
{
    const std::string name = validUtf8(program_invocation_short_name);
    return {static_cast<ProcessId>(getpid()),
            place.rank == Rank::None ? name : fmt::format("rank {}: {}", indexOf(place.rank), name),
            place.rank, place.rankCount, place.job};
}

/// A program's signals must go to its own threads.
class AllSignalsBlocked {
public:
    AllSignalsBlocked()
    {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &m_earlier);
    }
    ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &m_earlier, nullptr); }
    AllSignalsBlocked(const AllSignalsBlocked&) = delete;
    AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;

private:
    sigset_t m_earlier{};
};

enum class Reason : std::uint8_t {
    None,
    Exit,
    CollectorLeft, ///< The user stopped the recording, or the collector was killed.
    OwnProfiler
};

class ProcessRecorder {
public:
    ProcessRecorder(ProcessState& state, Descriptor socket)
        : m_state(state),
          m_socket(std::move(socket)),
          m_writer([this](std::string_view bytes) { m_unsent += bytes; }, Medium::Pipe),
          m_selected(state.selection, m_writer),
          m_transcript(static_cast<ProcessId>(getpid()))
    {
        state.socket = m_socket.number();
        m_info.processes = {thisProcessAt(m_launched)};
        m_info.environment = schedulingEnvironment();
        m_writer.begin(m_info);
        send();
    }

    /// `onClaim` must call giveWay().
    void start(void (*onClaim)())
    {
        const AllSignalsBlocked blocked; // CUPTI starts threads too.
        if (!m_state.brief.options.light && !m_state.brief.options.hostOnly) {
            findPython();
            m_sites.emplace(m_python ? &*m_python : nullptr);
        }
        try {
            m_cupti = &CuptiRecorder::start(
                recorderOptionsFor(m_state.brief.options, m_sites ? &*m_sites : nullptr));
        } catch (const CuptiError& error) {
            m_writer.warn(fmt::format("Nothing was recorded. {}", error.what()));
            close(Ending::Failed);
            return;
        }
        if (m_python)
            m_sampler.emplace(*m_python);
        m_transcript.renumberDevices(machineDeviceNumbers());
        m_transcript.begin(m_state.brief.options.keepsAll() ? static_cast<TraceSink&>(m_writer) : m_selected,
                           m_state.brief.origin);
        m_swaps.emplace(m_state.brief, m_writer, *m_cupti);
        m_state.recording = true;
        std::thread{[this] { run(); }}.detach();
        watchForClaims(m_cupti->library(), onClaim);
    }

    /// Returns whether the recording has ended. The recorder's thread does the work, since this one may have
    /// been interrupted while it held a lock.
    bool finish(Reason reason)
    {
        if (&m_state != ProcessState::current() || m_cupti == nullptr)
            return false;
        Reason none = Reason::None;
        m_reason.compare_exchange_strong(none, reason);
        if (m_state.recording)
            m_wakeUp.release();
        return m_hasFinished.wait_for(timeToFinish) == std::future_status::ready;
    }

    /// CUPTI serves one profiler, and the program's own comes first.
    void giveWay()
    {
        if (finish(Reason::OwnProfiler))
            m_cupti->giveUp();
    }

private:
    void findPython()
    try {
        if (const std::optional<Interpreter> interpreter = Interpreter::find(loadedLibraries()))
            m_python.emplace(*interpreter);
    } catch (const Error& error) {
        m_writer.warn(fmt::format("The trace has no Python lines: {}.", error.what()));
    }

    void collect(CuptiRecorder::Flush which)
    {
        m_cupti->collect(m_transcript, which);
        if (!m_sampler)
            return;
        for (const PauseSample& sample : m_sampler->take())
            m_transcript.addSample(sample.thread, sample.time, *sample.stack);
    }

    void run()
    try {
        pthread_setname_np(pthread_self(), "streamscope");
        while (awaitTick()) {
            describeMachine();
            takeRankFromNccl();
            if (bytesOf(m_unsent.size()) < mostUnsent)
                collect(CuptiRecorder::Flush::Finished);
            if (m_swaps->report(m_transcript, m_info.swaps))
                m_writer.setInfo(m_info);
            // A live view gets them early, and a long recording is not filled with them.
            if (++m_ticks; std::has_single_bit(m_ticks) && m_ticks >= 16)
                tellSiteCosts();
            sayWhatIsAmiss();
            m_writer.flush();
            send();
        }
        conclude();
        m_finished.set_value();
    } catch (const std::exception&) {
        m_finished.set_value(); // Out of memory. The collector will find the stream cut.
    }

    /// False once the recording is to end.
    bool awaitTick()
    {
        std::ignore = m_wakeUp.try_acquire_for(tick);
        std::array watches{Watch{m_socket.number()}};
        waitFor(watches, {});
        const std::string commands = watches[0].ready ? m_socket.read() : "";
        m_swaps->obey(commands);
        // The collector closes its end when it wants no more.
        if (Reason none = Reason::None; watches[0].ready && commands.empty())
            m_reason.compare_exchange_strong(none, Reason::CollectorLeft);
        return m_reason == Reason::None;
    }

    void conclude()
    {
        describeMachine();
        takeRankFromNccl();
        m_state.recording = false;
        HostLog::endAllRanges();
        if (m_sampler)
            m_sampler->stop();
        const bool runsOn = m_reason != Reason::Exit;
        if (runsOn) {
            m_cupti->stop();
            m_transcript.expectUnfinishedWork();
        }
        collect(CuptiRecorder::Flush::Everything);
        if (m_swaps->report(m_transcript, m_info.swaps, true))
            m_writer.setInfo(m_info);
        tellSiteCosts();
        sayWhatIsAmiss();
        if (m_reason == Reason::OwnProfiler)
            m_writer.warn(
                "The program started a profiler of its own, such as torch.profiler. CUPTI serves one "
                "at a time, so this recording ends there. Streamscope also opens that profiler's trace.");
        close(runsOn ? Ending::Stopped : Ending::Complete);
    }

    void sayWhatIsAmiss()
    {
        if (m_state.rangeNames.hasOverflowed() && !std::exchange(m_toldOfNames, true))
            m_writer.warn(
                fmt::format("The program has over {} names for its NVTX ranges, so later ones show # "
                            "in place of their numbers.",
                            RangeNames::mostInFull));
        if (m_python && m_python->stacks.hasOverflowed() && !std::exchange(m_toldOfStacks, true))
            m_writer.warn("The program uses CUDA from more Python lines than the recorder has room for, so "
                          "calls from later ones have no line.");
        const std::uint64_t libraries = librariesEverLoaded();
        if (std::exchange(m_libraries, libraries) != libraries && m_cupti->library().programHasAnother())
            m_writer.warn(
                "The program has loaded a CUPTI of its own beside the recorder's. If it starts a "
                "profiler, such as torch.profiler, that profile will be empty: name its copy with --cupti.");
    }

    /// The driver answers only once it has started, which is after it has started us.
    void describeMachine()
    {
        const DriverLibrary* driver = DriverLibrary::find();
        if (!m_cupti->hasContext() || driver == nullptr || !m_info.driverVersion.empty())
            return;
        const MutedScope muted;
        m_info.driverVersion = cudaVersionText(driver->version());
        try {
            for (int index = 0; index < driver->deviceCount(); ++index) {
                DeviceInfo& device =
                    m_info.devices.emplace_back(driver->describe(static_cast<DeviceId>(index)));
                device.busId = driver->busIdOf(device.id);
                device.id = m_transcript.shownDevice(device.id);
            }
        } catch (const GpuError& error) {
            m_writer.warn(fmt::format("The GPU's name and limits are unknown: {}.", error.what()));
        }
        m_writer.setInfo(m_info);
        if (!m_state.brief.options.light && !m_state.brief.options.hostOnly && !m_info.devices.empty())
            m_writer.notify({NoticeKind::Ready, 0, meterSetup().text()});
    }

    MeterSetup meterSetup() const
    {
        MeterSetup setup{m_cupti->currentGpu(), {{"STREAMSCOPE_CUPTI", m_cupti->library().path.string()}}};
        for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) {
            if (const auto value = environmentVariable(name))
                setup.environment.push_back({name, *value});
        }
        return setup;
    }

    void tellSiteCosts()
    {
        m_info.recorderCosts = m_cupti->siteCosts();
        m_writer.setInfo(m_info);
    }

    /// A program may start its ranks itself, or several for each task of its launcher's.
    void takeRankFromNccl()
    {
        JobPlace place = m_state.nccl.place();
        place.job = m_launched.job;
        const bool lacksOnlyCount = m_launched.rank != Rank::None && m_launched.rankCount == 0;
        if (place.rankCount <= std::max(m_launched.rankCount, 1U) || lacksOnlyCount)
            place = m_launched;
        ProcessInfo& process = m_info.processes.front();
        if (place.rank == process.rank && place.rankCount == process.rankCount)
            return;
        process = thisProcessAt(place);
        m_writer.setInfo(m_info);
    }

    void send()
    {
        if (!m_unsent.empty() && !m_socket.sendSome(m_unsent))
            m_unsent.clear(); // The collector has gone.
    }

    void close(Ending ending)
    {
        m_writer.end({.ending = ending});
        for (const Time deadline = monotonicNow() + timeToFinish;
             !m_unsent.empty() && monotonicNow() < deadline;) {
            std::array watches{Watch{m_socket.number(), true}};
            waitFor(watches, tick);
            send();
        }
    }

    ProcessState& m_state;
    Descriptor m_socket;
    std::string m_unsent;
    RecordWriter m_writer;
    SelectedRecords m_selected;
    Transcript m_transcript;
    JobPlace m_launched = placeFromLauncher();
    TraceInfo m_info;
    CuptiRecorder* m_cupti = nullptr;
    std::optional<PythonProcess> m_python;
    std::optional<CallSites> m_sites;
    std::optional<PauseSampler> m_sampler;
    std::optional<SwapSteering> m_swaps;
    bool m_toldOfNames = false;
    bool m_toldOfStacks = false;
    std::uint64_t m_libraries = 0;
    std::uint64_t m_ticks = 0;
    std::atomic<Reason> m_reason = Reason::None;
    std::counting_semaphore<> m_wakeUp{0};
    std::promise<void> m_finished;
    std::shared_future<void> m_hasFinished = m_finished.get_future();
};

/// Never destroyed: its thread runs on through the program's static destructors.
ProcessRecorder* recorder = nullptr;

} // namespace

void startRecordingThisProcess() noexcept
try {
    ProcessState* state = ProcessState::current();
    if (state == nullptr || recorder != nullptr)
        return;
    Descriptor socket = connectLocally(state->brief.socket);
    if (!socket)
        return;
    recorder = new ProcessRecorder{*state, std::move(socket)};
    recorder->start([] { recorder->giveWay(); });
    std::atexit([] { recorder->finish(Reason::Exit); });
} catch (const std::exception&) {
    return; // Out of memory or threads. The program goes on unrecorded.
}

} // namespace streamscope
