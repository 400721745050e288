#include "cuda/publisher.h"

#include "cuda/cuda_check.h"
#include "record/cupti/cupti_recorder.h"

#include <unistd.h>

namespace streamscope {
namespace {

using namespace std::chrono_literals;

constexpr Duration watchedTick = 12ms;
/// Collecting takes the driver's locks, so a pass that nobody watches is disturbed as little as can be.
constexpr Duration quietTick = 250ms;

} // namespace

Publisher::Publisher(Descriptor output)
    : m_output(std::move(output)),
      m_writer(
          [this](std::string_view bytes) {
              if (!m_output.write(bytes))
                  _exit(0); // Whoever started this worker has gone.
          },
          Medium::Pipe),
      m_transcript(static_cast<ProcessId>(getpid())),
      m_thread([this](const std::stop_token& quit) { run(quit); })
{
}

void Publisher::attach(int gpu, CuptiRecorder* recorder)
{
    std::unique_lock lock{m_mutex};
    m_cupti = recorder;
    // Now, and not at its first poll, when the driver may be busy with a cudaFree.
    m_gpuToAdopt = gpu;
    m_nextTick = monotonicNow();
    m_changed.notify_all();
    m_changed.wait(lock, [this] { return !m_gpuToAdopt; });
}

void Publisher::notify(const Notice& notice)
{
    const std::scoped_lock lock{m_mutex};
    m_writer.notify(notice);
}

void Publisher::describe(const std::function<void(Transcript&)>& action)
{
    const std::scoped_lock lock{m_mutex};
    action(m_transcript);
}

Time Publisher::beginPass(Pass pass)
{
    const std::scoped_lock lock{m_mutex};
    // CUPTI is not flushed: the pass's first launch would then pay for a fresh buffer on the GPU.
    m_transcript.collectHostLog();
    m_lastCallBefore = m_cupti != nullptr ? m_cupti->lastMutedCall() : Correlation::None;
    m_pass = std::move(pass);
    m_announced = false;
    m_recording = true;
    // Waking the thread takes the caller's time, and it finds a later tick by itself.
    const Time due = monotonicNow() + (m_pass->watched ? watchedTick : quietTick);
    if (due < std::exchange(m_nextTick, due))
        m_changed.notify_one();
    return m_pass->info.clockOrigin = monotonicNow();
}

void Publisher::closePass()
{
    const std::scoped_lock lock{m_mutex};
    collect(true);
    m_transcript.end();
    m_recording = false;
    if (m_pass->watched)
        m_writer.flush();
}

void Publisher::endPass(const Outcome& outcome)
{
    const std::scoped_lock lock{m_mutex};
    if (!m_pass)
        return;
    if (m_recording) { // It failed midway, and CUDA may no longer answer.
        m_pass->poll = nullptr;
        collect(false);
        m_transcript.end();
        m_recording = false;
    }
    m_writer.end(outcome);
    m_pass.reset();
}

void Publisher::send(const TraceInfo& info, const BlockMap& blocks)
{
    const std::scoped_lock lock{m_mutex};
    m_writer.begin(info);
    writeBlockMap(blocks, m_writer);
    m_writer.end({});
}

void Publisher::collect(bool gpuIsIdle)
{
    const MutedScope muted;
    // Not in beginPass(), which is already on the pass's clock.
    if (m_recording && !std::exchange(m_announced, true)) {
        m_writer.begin(m_pass->info);
        if (m_pass->info.timing != Timing::Off)
            m_transcript.begin(m_writer, m_pass->info.clockOrigin, m_lastCallBefore);
        for (const StreamRef stream : m_pass->streams)
            m_transcript.showStream(stream);
        for (const std::string& warning : m_pass->warnings)
            m_writer.warn(warning);
    }
    if (m_cupti != nullptr)
        m_cupti->collect(m_transcript,
                         gpuIsIdle ? CuptiRecorder::Flush::Everything : CuptiRecorder::Flush::Finished);
    else
        m_transcript.collectHostLog();
    if (m_recording && m_pass->poll)
        m_pass->poll(m_transcript);
}

void Publisher::run(const std::stop_token& quit)
{
    std::unique_lock lock{m_mutex};
    while (!quit.stop_requested()) {
        const Time due = m_nextTick;
        if (m_changed.wait_for(lock, quit, due - monotonicNow(), [&] { return m_nextTick != due; }))
            continue;
        if (m_gpuToAdopt) {
            const MutedScope muted;
            checkQuietly(cudaSetDevice(*std::exchange(m_gpuToAdopt, std::nullopt)), "cudaSetDevice");
            m_changed.notify_all();
        }
        if (m_recording) {
            try {
                collect(false);
            } catch (const GpuError&) {
                m_pass->poll = nullptr; // The engine thread meets the same error, and reports it.
            }
            m_writer.advance(monotonicNow() - m_pass->info.clockOrigin.time_since_epoch());
        }
        m_writer.notify({NoticeKind::Heartbeat});
        m_nextTick = monotonicNow() + (m_recording && m_pass->watched ? watchedTick : quietTick);
    }
}

} // namespace streamscope
