#include "support/generated_job.h"

#include <fmt/ranges.h>

#include <fstream>
#include <random>
#include <utility>

namespace streamscope::test {
namespace {

constexpr double start = 5'000'000;

struct RankState {
    std::ofstream file;
    double host = start;
    double gpu = start;
    double secondStream = start;
    int calls = 0;
};

class JobWriter {
public:
    JobWriter(const JobPlan& plan, const std::filesystem::path& folder)
        : m_plan(plan), m_ranks(plan.ranks), m_random(plan.seed)
    {
        std::filesystem::create_directories(folder);
        for (int rank = 0; rank < plan.ranks; ++rank) {
            m_ranks[rank].file.open(folder / fmt::format("rank{}.json", rank));
            m_ranks[rank].file << fmt::format(
                R"({{"baseTimeNanoseconds": 1700000000000000000, "distributedInfo": {{"rank": {}, "world_size": {}}},)"
                R"("traceEvents": [{{"ph": "M", "name": "process_name", "pid": 40, "args": {{"name": "python"}}}})",
                rank, plan.ranks);
        }
    }

    Duration run()
    {
        for (m_step = 0; m_step < m_plan.steps; ++m_step)
            writeStep();
        for (RankState& rank : m_ranks)
            rank.file << "]}";
        return Duration{std::llround((m_ranks.front().host - start) * 1000 / m_plan.steps)};
    }

private:
    void writeStep()
    {
        std::vector<double> starts;
        for (int rank = 0; rank < m_plan.ranks; ++rank) {
            starts.push_back(m_ranks[rank].host);
            m_ranks[rank].host += 2;
            onHost(rank, "python_function", "train.py(12): load_batch",
                   jittered(20 + m_plan.delay(rank, m_step)));
            for (int count = 0; count < m_plan.syncs(rank, m_step); ++count)
                runAndWait(rank);
            if (m_plan.broadcasts)
                onGpu(rank, "ncclDevKernel_Broadcast_RING_LL", launch(rank), 5);
        }
        if (m_plan.isPipeline)
            writeStages();
        else
            writeLayers();
        for (int first = 0; first < m_plan.tensorRanks && m_plan.averagesGradients; ++first)
            allReduce(first, m_plan.tensorRanks, m_plan.ranks / m_plan.tensorRanks, m_plan.gradients);
        for (int rank = 0; rank < m_plan.ranks; ++rank) {
            RankState& own = m_ranks[rank];
            onGpu(rank, "optimizer", launch(rank), jittered(100));
            onHost(rank, "cuda_runtime", "cudaDeviceSynchronize", std::max(own.gpu - own.host, 0.0) + 4,
                   ++own.calls);
            if (const double saving = m_plan.saving(rank, m_step); saving > 0)
                onHost(rank, "python_function", "train.py(80): save_checkpoint", saving);
            const double end = std::exchange(own.host, starts[rank]);
            onHost(rank, "user_annotation", fmt::format("ProfilerStep#{}", m_step), end - starts[rank]);
        }
    }

    void runAndWait(int rank)
    {
        RankState& own = m_ranks[rank];
        own.host += 40;
        onGpu(rank, "norm", launch(rank), 3);
        onHost(rank, "cuda_runtime", "cudaStreamSynchronize", own.gpu - own.host + 4, ++own.calls);
    }

    void compute(int rank, int layer)
    {
        const double slowness =
            m_plan.slowLayer < 0 || layer == m_plan.slowLayer ? m_plan.slowness(rank, m_step) : 1;
        for (int kernel = 0; kernel < m_plan.kernelsInLayer; ++kernel)
            onGpu(rank, fmt::format("gemm{}", kernel), launch(rank), jittered(m_plan.kernel * slowness));
    }

    void writeLayers()
    {
        for (int layer = 0; layer < m_plan.layers; ++layer) {
            for (int rank = 0; rank < m_plan.ranks; ++rank)
                compute(rank, layer);
            for (int first = 0; first < m_plan.ranks && m_plan.tensorRanks > 1; first += m_plan.tensorRanks)
                allReduce(first, 1, m_plan.tensorRanks, 50'000);
            if (m_plan.overlapsGradients)
                allReduceBesideCompute();
        }
        for (RankState& rank : m_ranks)
            rank.gpu = std::max(rank.gpu, rank.secondStream);
    }

    void allReduceBesideCompute()
    {
        std::vector<double> computed;
        computed.reserve(m_ranks.size());
        for (RankState& rank : m_ranks)
            computed.push_back(std::exchange(rank.gpu, std::max(rank.gpu, rank.secondStream)));
        m_stream = 16;
        allReduce(0, 1, m_plan.ranks, m_plan.gradients);
        m_stream = 7;
        for (int rank = 0; rank < m_plan.ranks; ++rank)
            m_ranks[rank].secondStream = std::exchange(m_ranks[rank].gpu, computed[rank]);
    }

    /// A layer stands for a micro-batch.
    void writeStages()
    {
        for (int batch = 0; batch < m_plan.layers; ++batch) {
            for (int rank = 0; rank < m_plan.ranks; ++rank) {
                compute(rank, batch);
                if (rank + 1 == m_plan.ranks)
                    continue;
                meet({rank, rank + 1}, "ncclDevKernel_SendRecv", [rank](int own) {
                    return fmt::format(R"("Collective name": "{}", "{} Rank": {}, "Process Group Name": "0")",
                                       own == rank ? "send" : "recv", own == rank ? "Dst" : "Src",
                                       own == rank ? rank + 1 : rank);
                });
            }
        }
    }

    void allReduce(int first, int stride, int count, int elements)
    {
        std::vector<int> group(count);
        std::ranges::generate(group, [rank = first - stride, stride]() mutable { return rank += stride; });
        meet(group, "ncclDevKernel_AllReduce_Sum_f32_RING_LL", [&](int) {
            return fmt::format(R"("Collective name": "allreduce", "dtype": "Float", "In msg nelems": {}, )"
                               R"("Group size": {}, "Process Group Name": "{}-{}")",
                               elements, count, first, stride);
        });
    }

    void meet(const std::vector<int>& group, std::string_view name,
              const std::function<std::string(int)>& arguments)
    {
        std::vector<double> arrivals(group.size());
        std::ranges::transform(group, arrivals.begin(), [this](int rank) { return launch(rank); });
        const double end = std::ranges::max(arrivals) + jittered(m_plan.moving);
        for (std::size_t at = 0; at < group.size(); ++at)
            onGpu(group[at], name, arrivals[at], end + lag() - arrivals[at],
                  m_plan.namesGroups ? ", " + arguments(group[at]) : "");
    }

    /// Returns when its kernel starts.
    double launch(int rank)
    {
        RankState& own = m_ranks[rank];
        onHost(rank, "cuda_runtime", "cudaLaunchKernel", 4, ++own.calls);
        return std::max(own.host + 3, own.gpu + 1);
    }

    void onHost(int rank, std::string_view category, std::string_view name, double length, int call = 0)
    {
        double& now = m_ranks[rank].host;
        write(rank,
              fmt::format(R"("cat": "{}", "name": "{}", "pid": 40, "tid": 40, "args": {{"correlation": {}}})",
                          category, name, call),
              now, length);
        now += length + 1;
    }

    void onGpu(int rank, std::string_view name, double from, double length, std::string_view arguments = {})
    {
        write(rank,
              fmt::format(R"("cat": "kernel", "name": "{}", "pid": 0, "tid": {}, )"
                          R"("args": {{"device": 0, "stream": {}, "correlation": {}{}}})",
                          name, m_stream, m_stream, m_ranks[rank].calls, arguments),
              from, length);
        m_ranks[rank].gpu = from + length;
    }

    void write(int rank, std::string_view members, double from, double length)
    {
        if (m_plan.isRecorded(rank, m_step))
            m_ranks[rank].file << fmt::format(",\n{{\"ph\": \"X\", {}, \"ts\": {:.3f}, \"dur\": {:.3f}}}",
                                              members, from + static_cast<double>(m_plan.clockError(rank)),
                                              length);
    }

    double lag()
    {
        return m_plan.lastEnds == 0 ? jittered(50) - 50
                                    : m_plan.lastEnds * static_cast<double>(m_random() % 4) / 3;
    }

    double jittered(double time)
    {
        return time * (1 + m_plan.jitter * (static_cast<double>(m_random() % 2001) / 1000 - 1));
    }

    const JobPlan& m_plan;
    std::vector<RankState> m_ranks;
    std::mt19937 m_random;
    int m_step = 0;
    int m_stream = 7;
};

} // namespace

Duration writeJob(const JobPlan& plan, const std::filesystem::path& folder)
{
    return JobWriter{plan, folder}.run();
}

} // namespace streamscope::test
