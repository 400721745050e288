#include "workload/cuda_source.h"

#include "workload/source/issuing.h"
#include "workload/source/snippets.h"

#include <fmt/ranges.h>

#include <set>

namespace streamscope {
namespace {

using namespace source;

/// Quoted, so that no title can end in a backslash and swallow the next line.
std::string commentText(std::string_view text)
{
    return '"' + terminalSafe(text) + '"';
}

class ProgramWriter {
public:
    explicit ProgramWriter(const Workload& workload)
        : m_plan(workload),
          m_workload(m_plan.workload()),
          m_knobs(m_plan.knobs()),
          m_statements(m_workload),
          m_buffers(m_statements.buffers())
    {
    }

    std::string text()
    {
        writeIncludes();
        writeConstants();
        m_statements.declareKernels(m_out);
        writeHelpers();
        writeVariables();
        writeIssue(m_out, m_plan, m_statements);
        writeFinish();
        writeRun();
        writeMain();
        return m_out.text();
    }

private:
    bool hasThreads() const { return m_knobs.threadCount() > 1; }
    bool handsOff() const
    {
        return m_workload.has(StepKind::Callback) && m_knobs.callbackWork == CallbackWork::HandedOff;
    }
    bool hasScratch(ThrustScratch kind) const
    {
        return m_workload.has(usesScratch) && m_knobs.thrustScratch == kind;
    }
    bool hasCache() const
    {
        return m_knobs.allocation == Allocation::Caching || hasScratch(ThrustScratch::Caching);
    }
    bool hasFirstUse() const { return std::ranges::any_of(m_workload.steps, &Step::firstUse); }
    bool syncsByEvent() const
    {
        return m_knobs.synchronize == HostSync::Event ||
               std::ranges::any_of(m_workload.steps, [](const Step& step) {
                   return step.kind == StepKind::Synchronize && step.scope == SyncScope::Event;
               });
    }

    void writeIncludes()
    {
        m_out.line("// {}, as a program of its own. Written by Streamscope.",
                   commentText(m_workload.title.empty() ? m_workload.origin : m_workload.title));
        m_out.line("//   nvcc -O2 -arch=native workload.cu -o workload && ./workload");
        m_out.line("//   streamscope record --range measured -o workload.sscope -- ./workload");
        std::set<std::string_view> cuda{"nvtx3/nvToolsExt.h"};
        for (const auto& [kind, header] : {std::pair{StepKind::ThrustFill, "thrust/fill.h"},
                                           {StepKind::ThrustTransform, "thrust/transform.h"},
                                           {StepKind::ThrustSort, "thrust/sort.h"},
                                           {StepKind::ThrustReduce, "thrust/reduce.h"},
                                           {StepKind::ThrustScan, "thrust/scan.h"},
                                           {StepKind::DeviceVector, "thrust/device_vector.h"}}) {
            if (m_workload.has(kind))
                cuda.insert({header, "thrust/execution_policy.h"});
        }
        std::set<std::string_view> standard{"algorithm", "chrono", "cstdio", "cstdlib", "cstring", "vector"};
        if (hasThreads())
            standard.insert({"atomic", "thread"});
        if (handsOff())
            standard.insert({"condition_variable", "deque", "mutex", "thread"});
        if (hasCache())
            standard.insert("map");
        for (const auto& headers : {cuda, standard})
            m_out.paragraph(fmt::format("#include <{}>\n", fmt::join(headers, ">\n#include <")));
        m_out.paragraph(snippet::check);
    }

    void writeConstants()
    {
        m_out.paragraph();
        m_out.line("constexpr int gpu = {};", m_knobs.gpu);
        m_out.line("constexpr int streamCount = {};", m_knobs.streams);
        if (hasThreads())
            m_out.line("constexpr int threadCount = {};", m_knobs.threadCount());
        m_out.line("constexpr long long iterations = {}", m_knobs.iterations
                                                              ? fmt::format("{};", *m_knobs.iterations)
                                                              : "1LL << 62;  // Until stopped.");
        if (!m_buffers.device && !m_workload.has(StepKind::DeviceVector))
            return;
        std::string sizes;
        for (std::size_t index = 0; index + 1 < m_knobs.bufferSizes.size(); ++index)
            sizes += fmt::format("s == {} ? {} : ", index, sizeLiteral(m_knobs.bufferSizes[index]));
        m_out.line("size_t bytes(int s) {{ return {}{}; }}", sizes, sizeLiteral(m_knobs.bufferSizes.back()));
        m_out.line("size_t count(int s) {{ return bytes(s) / sizeof(unsigned); }}");
    }

    void writeHelpers()
    {
        for (const auto& [needed, text] :
             {std::pair{m_workload.has(StepKind::Sleep) || m_workload.has(StepKind::Callback),
                        snippet::hostWork},
              {handsOff(), snippet::threadPool},
              {hasCache(), snippet::cache},
              {hasScratch(ThrustScratch::Async), snippet::asyncScratch},
              {m_knobs.allocation == Allocation::Pool, snippet::keepingPool},
              {hasThreads(), snippet::meet}}) {
            if (needed)
                m_out.paragraph(text);
        }
    }

    void writeVariables()
    {
        m_out.paragraph();
        for (const auto& [needed, declaration] :
             {std::pair{true, "cudaStream_t stream"},
              {m_buffers.device, "unsigned* buffer"},
              {m_buffers.allocatesDevice && m_buffers.standingDevice, "unsigned* standingBuffer"},
              {m_buffers.spare, "unsigned* spare"},
              {m_buffers.host, "unsigned* host"},
              {m_buffers.pinsHost && m_buffers.standingHost, "unsigned* standingHost"},
              {m_knobs.allocation == Allocation::Malloc, "std::vector<unsigned*> freeLater"},
              {m_knobs.allocation == Allocation::Caching, "Cache cache"},
              {hasScratch(ThrustScratch::Caching), "Cache scratch"},
              {hasScratch(ThrustScratch::Async), "AsyncScratch scratch"},
              {syncsByEvent(), "cudaEvent_t finished"},
              {m_knobs.launch == LaunchMode::Graph, "cudaGraph_t captured"},
              {m_knobs.launch != LaunchMode::Direct, "cudaGraphExec_t graph"}}) {
            if (needed)
                m_out.line("{}[streamCount];", declaration);
        }
        for (const std::string& event : m_statements.events())
            m_out.line("cudaEvent_t {};", m_statements.eventVariable(event));
        if (m_knobs.allocation == Allocation::Pool)
            m_out.line("cudaMemPool_t pool;");
        if (hasFirstUse())
            m_out.line("bool timing = false;  // The warm-up must not load the code of one kernel.");
    }

    void writeFinish()
    {
        m_out.paragraph();
        m_out.block("void waitForAll()", [&] {
            m_out.line("CHECK(cudaDeviceSynchronize());");
            if (handsOff())
                m_out.line("threadPool.wait();");
        });
    }

    /// What the first thread does alone, once all have got this far.
    void onFirstThread(auto body)
    {
        if (hasThreads())
            m_out.line("meet();");
        m_out.block(hasThreads() ? "if (thread == 0)" : "", body);
    }

    void writeRun()
    {
        const bool usesGraphs = m_knobs.launch == LaunchMode::Graph;
        const auto forOwnStreams = [&](std::string_view call) {
            m_out.block(ownStreamsLoop(m_knobs), [&] { m_out.line("CHECK({});", call); });
        };
        const auto issue = [&](std::string_view rounds) {
            m_out.line("issue({}{});", hasThreads() ? "thread, " : "", rounds);
        };
        const auto pass = [&](std::string_view rounds) {
            usesGraphs ? forOwnStreams("cudaGraphLaunch(graph[s], stream[s])") : issue(rounds);
        };
        m_out.paragraph("// A warm-up, then the timed pass.\n");
        m_out.block(hasThreads() ? "void run(int thread)" : "void run()", [&] {
            if (hasThreads())
                m_out.line("CHECK(cudaSetDevice(gpu));");
            if (usesGraphs) {
                forOwnStreams("cudaStreamBeginCapture(stream[s], cudaStreamCaptureModeThreadLocal)");
                issue("iterations");
                forOwnStreams("cudaStreamEndCapture(stream[s], &captured[s])");
                forOwnStreams("cudaGraphInstantiateWithFlags(&graph[s], captured[s], 0)");
            }
            if (m_knobs.launch == LaunchMode::GraphKept)
                m_out.block(ownStreamsLoop(m_knobs), [&] { m_out.line("makeGraph(s);"); });
            pass("std::min(iterations, 2LL)");
            onFirstThread([&] {
                m_out.line("waitForAll();");
                if (m_knobs.allocation == Allocation::Malloc)
                    m_out.block("for (auto& blocks : freeLater)", [&] {
                        m_out.block("for (unsigned* block : blocks)",
                                    [&] { m_out.line("CHECK(cudaFree(block));"); });
                    });
                if (hasFirstUse())
                    m_out.line("timing = true;");
                m_out.line(R"(nvtxRangePushA("measured");)");
            });
            if (hasThreads())
                m_out.line("meet();");
            m_out.paragraph();
            m_out.line("const auto start = Clock::now();");
            pass("iterations");
            onFirstThread([&] {
                m_out.line("waitForAll();");
                m_out.line("const std::chrono::duration<double, std::milli> wall = Clock::now() - start;");
                m_out.line("nvtxRangePop();");
                m_out.line(R"(std::printf("wall_ms=%.3f\n", wall.count());)");
            });
        });
    }

    void writeStreamCreation()
    {
        const StreamKind kind = m_knobs.streamKind;
        if (kind == StreamKind::Default || kind == StreamKind::PerThread) {
            m_out.line("stream[s] = {};", kind == StreamKind::Default ? "0" : "cudaStreamPerThread");
            return;
        }
        const std::string_view flags =
            kind == StreamKind::Blocking ? "cudaStreamDefault" : "cudaStreamNonBlocking";
        std::vector<StreamIndex> urgent;
        for (StreamIndex stream = 0; stream < m_knobs.streams; ++stream) {
            if (m_knobs.priority(stream) == Priority::High)
                urgent.push_back(stream);
        }
        if (urgent.empty()) {
            m_out.line("CHECK(cudaStreamCreateWithFlags(&stream[s], {}));", flags);
            return;
        }
        m_out.line("int normal = 0, high = 0;");
        m_out.line("CHECK(cudaDeviceGetStreamPriorityRange(&normal, &high));");
        m_out.line("CHECK(cudaStreamCreateWithPriority(&stream[s], {}, s == {} ? high : normal));", flags,
                   fmt::join(urgent, " || s == "));
    }

    void writeStandingBuffers()
    {
        if (m_buffers.standingDevice)
            m_out.line("CHECK(cudaMalloc(&buffer[s], bytes(s)));");
        if (m_buffers.standingDevice && m_buffers.allocatesDevice)
            m_out.line("standingBuffer[s] = buffer[s];");
        if (m_buffers.spare)
            m_out.line("CHECK(cudaMalloc(&spare[s], bytes(s)));");
        if (!m_buffers.standingHost)
            return;
        if (m_knobs.hostMemory == HostMemory::Pageable)
            m_out.line("host[s] = new unsigned[count(s) + 1];");
        else
            m_out.line("CHECK(cudaMallocHost(&host[s], bytes(s)));");
        m_out.line("std::memset(host[s], 1, bytes(s));");
        if (m_buffers.pinsHost)
            m_out.line("standingHost[s] = host[s];");
    }

    void writeMain()
    {
        m_out.paragraph();
        m_out.block("int main()", [&] {
            m_out.line("// CUDA reads these as it starts.");
            for (const Setting& variable : m_knobs.environment())
                m_out.line(R"(setenv("{}", "{}", 1);)", variable.key, variable.value);
            m_out.line("CHECK(cudaSetDevice(gpu));");
            m_statements.setUpKernels(m_out);
            if (m_knobs.allocation == Allocation::Pool)
                m_out.line("pool = makePoolThatKeepsItsMemory();");
            for (const std::string& event : m_statements.events())
                m_out.line("CHECK(cudaEventCreateWithFlags(&{}, cudaEventDisableTiming));",
                           m_statements.eventVariable(event));
            m_out.block("for (int s = 0; s < streamCount; ++s)", [&] {
                writeStreamCreation();
                writeStandingBuffers();
                if (hasScratch(ThrustScratch::Async))
                    m_out.line("scratch[s].stream = stream[s];");
                if (syncsByEvent())
                    m_out.line("CHECK(cudaEventCreateWithFlags(&finished[s], cudaEventDisableTiming));");
            });
            if (handsOff())
                m_out.block(fmt::format("for (int i = 0; i < {}; ++i)", callbackPoolSize(m_workload)),
                            [&] { m_out.line("std::thread([] {{ threadPool.serve(); }}).detach();"); });
            writeThreads();
        });
    }

    void writeThreads()
    {
        if (!hasThreads()) {
            m_out.line("run();");
            return;
        }
        m_out.line("std::vector<std::thread> others;");
        m_out.block("for (int thread = 1; thread < threadCount; ++thread)",
                    [&] { m_out.line("others.emplace_back(run, thread);"); });
        m_out.line("run(0);");
        m_out.block("for (std::thread& other : others)", [&] { m_out.line("other.join();"); });
    }

    Plan m_plan;
    const Workload& m_workload;
    const Knobs& m_knobs;
    Statements m_statements;
    const BufferNeeds& m_buffers;
    Listing m_out;
};

} // namespace

std::string cudaSource(const Workload& workload)
{
    return ProgramWriter{workload}.text();
}

} // namespace streamscope
