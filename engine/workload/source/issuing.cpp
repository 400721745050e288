#include "workload/source/issuing.h"

#include <fmt/ranges.h>

namespace streamscope::source {
namespace {

class IssueWriter {
public:
    IssueWriter(Listing& out, const Plan& plan, const Statements& statements)
        : m_out(out), m_plan(plan), m_knobs(plan.knobs()), m_statements(statements)
    {
        for (StreamIndex stream = 0; stream < m_knobs.streams; ++stream) {
            m_all.push_back(stream);
            if (plan.workload().loopsOn(stream))
                m_looping.push_back(stream);
        }
    }

    void writePhase(Phase phase)
    {
        for (const Step& step : m_plan.workload().steps) {
            if (step.when == phase)
                forStreams(among(m_all, step), [&](const std::string& s) { writeStep(step, s); });
        }
    }

    void writeGraphMaking()
    {
        m_out.line("cudaGraph_t captured;");
        m_out.line("CHECK(cudaStreamBeginCapture(stream[s], cudaStreamCaptureModeThreadLocal));");
        for (const Step& step : m_plan.workload().steps) {
            if (step.when == Phase::Each)
                m_out.block(onlyFor(among(m_all, step), m_all), [&] { writeStep(step, "s"); });
        }
        m_out.line("CHECK(cudaStreamEndCapture(stream[s], &captured));");
        m_out.line("CHECK(cudaGraphInstantiateWithFlags(&graph[s], captured, 0));");
        m_out.line("CHECK(cudaGraphDestroy(captured));");
    }

    void writeLoop()
    {
        if (m_looping.empty())
            return;
        const std::string rounds = "for (long long i = 0; i < rounds; ++i)";
        if (m_knobs.issueOrder != IssueOrder::StreamByStream) {
            m_out.block(rounds, [&] {
                writeRound();
                endRound();
            });
            return;
        }
        const bool endless = !m_knobs.iterations;
        const std::string batch = fmt::format("for (int i = 0; i < {}; ++i)", endlessBatch);
        m_out.block(endless ? "for (long long batch = 0; batch < rounds; ++batch)" : "", [&] {
            forStreams(m_looping, [&](const std::string& s) {
                m_out.block(endless ? batch : rounds, [&] { writeIteration(s); });
            });
            endRound();
        });
    }

private:
    static std::vector<StreamIndex> among(std::vector<StreamIndex> streams, const Step& step)
    {
        std::erase_if(streams, [&](StreamIndex stream) { return !step.appliesTo(stream); });
        return streams;
    }

    static std::string onlyFor(const std::vector<StreamIndex>& streams,
                               const std::vector<StreamIndex>& candidates)
    {
        return streams == candidates ? "" : fmt::format("if (s == {})", fmt::join(streams, " || s == "));
    }

    void forStreams(const std::vector<StreamIndex>& streams,
                    const std::function<void(const std::string&)>& body)
    {
        if (streams.size() == 1 && m_knobs.threadCount() == 1 && m_knobs.streams > 1)
            body(std::to_string(streams.front()));
        else if (!streams.empty())
            m_out.block(ownStreamsLoop(m_knobs),
                        [&] { m_out.block(onlyFor(streams, m_all), [&] { body("s"); }); });
    }

    void writeStep(const Step& step, const std::string& s)
    {
        m_out.block(step.repeat > 1 ? fmt::format("for (int again = 0; again < {}; ++again)", step.repeat)
                                    : "",
                    [&] { m_statements.write(m_out, step, s); });
    }

    void writeGraphLaunch(const std::string& s)
    {
        const bool isKept = m_knobs.launch == LaunchMode::GraphKept;
        if (!isKept)
            m_out.line("makeGraph({});", s);
        m_out.line("CHECK(cudaGraphLaunch(graph[{0}], stream[{0}]));", s);
        if (!isKept)
            m_out.line("CHECK(cudaGraphExecDestroy(graph[{}]));", s);
    }

    void writeIteration(const std::string& s)
    {
        if (launchesIterationsAsGraphs(m_knobs.launch))
            writeGraphLaunch(s);
        for (const Step& step : m_plan.iteration()) {
            if (const auto streams = among(m_looping, step);
                !streams.empty() && m_statements.doesAnything(step))
                m_out.block(onlyFor(streams, m_looping), [&] { writeStep(step, s); });
        }
    }

    void writeRound()
    {
        if (m_knobs.issueOrder == IssueOrder::RoundRobin) {
            forStreams(m_looping, [&](const std::string& s) { writeIteration(s); });
            return;
        }
        if (launchesIterationsAsGraphs(m_knobs.launch))
            forStreams(m_looping, [&](const std::string& s) { writeGraphLaunch(s); });
        for (const Step& step : m_plan.iteration()) {
            if (m_statements.doesAnything(step))
                forStreams(among(m_looping, step), [&](const std::string& s) { writeStep(step, s); });
        }
    }

    void endRound()
    {
        if (m_knobs.synchronize == HostSync::Round)
            m_out.line("CHECK(cudaDeviceSynchronize());");
    }

    Listing& m_out;
    const Plan& m_plan;
    const Knobs& m_knobs;
    const Statements& m_statements;
    std::vector<StreamIndex> m_all;
    std::vector<StreamIndex> m_looping;
};

} // namespace

std::string ownStreamsLoop(const Knobs& knobs)
{
    return knobs.threadCount() == 1 ? "for (int s = 0; s < streamCount; ++s)"
                                    : "for (int s = thread; s < streamCount; s += threadCount)";
}

void writeIssue(Listing& out, const Plan& plan, const Statements& statements)
{
    IssueWriter writer{out, plan, statements};
    if (launchesIterationsAsGraphs(plan.knobs().launch)) {
        out.paragraph("// One iteration of one stream, as a graph.\n");
        out.block("void makeGraph(int s)", [&] { writer.writeGraphMaking(); });
    }
    out.paragraph("// The workload.\n");
    out.block(plan.knobs().threadCount() == 1 ? "void issue(long long rounds)"
                                              : "void issue(int thread, long long rounds)",
              [&] {
                  writer.writePhase(Phase::Before);
                  writer.writeLoop();
                  writer.writePhase(Phase::After);
              });
}

} // namespace streamscope::source
