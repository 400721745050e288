#include "inject/process_recorder.h"

#include "base/installation.h"
#include "capture/local_socket.h"
#include "formats/native/record_writer.h"
#include "inject/process_state.h"
#include "recorder/call_stack.h"
#include "recorder/cupti_recorder.h"
#include "recorder/driver_library.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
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

RecorderOptions recorderOptionsFor(const RecordOptions& options)
{
    const DriverLibrary* driver = DriverLibrary::find();
    const bool tried =
        driver != nullptr && std::ranges::count(driversThatTimeCallbacks, driver->version()) > 0;
    const bool timesCallbacks =
        options.callbacks == CallbackTiming::Auto ? tried : options.callbacks == CallbackTiming::On;
    return {.calls = !options.light,
            .tracer = {.stacks = true, .hostFunctions = timesCallbacks, .launchesFromDriver = true}};
}

std::string processName()
{
    const std::string name = program_invocation_short_name;
    const auto rank = environmentVariable("RANK");
    return validUtf8(rank ? fmt::format("rank {}: {}", *rank, name) : name);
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

class ProcessRecorder {
public:
    ProcessRecorder(ProcessState& state, Descriptor socket)
        : m_state(state),
          m_socket(std::move(socket)),
          m_writer([this](std::string_view bytes) { m_unsent += bytes; }),
          m_selected(state.selection, m_writer),
          m_transcript(static_cast<ProcessId>(getpid()))
    {
        state.socket = m_socket.number();
        m_info.processes = {{static_cast<ProcessId>(getpid()), processName()}};
        m_info.environment = schedulingEnvironment();
        m_writer.begin(m_info);
        send();
    }

    void start()
    {
        const AllSignalsBlocked blocked; // CUPTI starts threads too.
        try {
            m_cupti = &CuptiRecorder::start(recorderOptionsFor(m_state.brief.options));
        } catch (const CuptiError& error) {
            m_writer.warn(fmt::format("Nothing was recorded. {}", error.what()));
            close(Ending::Failed);
            return;
        }
        currentStack(); // The first loads the unwinder, which should not happen inside a CUDA call.
        m_transcript.renumberDevices(machineDeviceNumbers());
        m_transcript.begin(m_state.brief.options.keepsAll() ? static_cast<TraceSink&>(m_writer) : m_selected,
                           m_state.brief.origin);
        m_state.recording = true;
        std::thread{[this] { run(); }}.detach();
    }

    /// The recorder's thread does the work, since this one may have been interrupted while it held a lock.
    void finish()
    {
        if (&m_state != ProcessState::current() || !m_state.recording)
            return;
        m_exiting.release();
        std::ignore = m_finished.try_acquire_for(timeToFinish);
    }

private:
    void run()
    try {
        pthread_setname_np(pthread_self(), "streamscope");
        while (!m_exiting.try_acquire_for(tick)) {
            describeMachine();
            if (bytesOf(m_unsent.size()) < mostUnsent)
                m_cupti->collect(m_transcript, CuptiRecorder::Flush::Finished);
            m_writer.flush();
            send();
        }
        describeMachine();
        m_cupti->collect(m_transcript, CuptiRecorder::Flush::Everything);
        close(Ending::Complete);
        m_finished.release();
    } catch (const std::exception&) {
        m_finished.release(); // Out of memory. The collector will find the stream cut.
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
                device.id = m_transcript.shownDevice(device.id);
            }
        } catch (const GpuError& error) {
            m_writer.warn(fmt::format("The GPU's name and limits are unknown: {}.", error.what()));
        }
        m_writer.setInfo(m_info);
    }

    void send()
    {
        if (m_unsent.empty() || m_socket.sendSome(m_unsent))
            return;
        m_unsent.clear(); // The collector has gone. Collecting goes on, so that nothing piles up.
        m_transcript.end();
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
    TraceInfo m_info;
    CuptiRecorder* m_cupti = nullptr;
    std::binary_semaphore m_exiting{0};
    std::binary_semaphore m_finished{0};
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
    recorder->start();
    std::atexit([] { recorder->finish(); });
} catch (const std::exception&) {
    return; // Out of memory or threads. The program goes on unrecorded.
}

} // namespace streamscope
