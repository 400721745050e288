#pragma once

#include "cuda/engine_context.h"
#include "cuda/lab_stream.h"
#include "cuda/publisher.h"
#include "cuda/thread_team.h"
#include "workload/plan.h"

namespace streamscope {

/// Runs one request's passes on the GPU. Its streams, buffers, pool and caches go with it, so a request
/// starts with none of the last one's. Throws GpuError.
class Executor {
public:
    /// Sets up, and rehearses the workload untimed.
    Executor(const EngineContext& context, Publisher& publisher, const Order& order, std::stop_token stop);
    ~Executor();
    Executor(const Executor&) = delete;
    Executor& operator=(const Executor&) = delete;

    void runPass(std::uint32_t pass);

private:
    void setUp(int thread);
    StreamView makeStream(StreamIndex index);
    void describeNames();
    Publisher::Pass describePass(std::uint32_t pass);
    void prepare(std::uint32_t pass, bool rehearsing);
    void issueAll(const Plan& plan, const std::function<void()>& atStart);
    void verify(const Plan& plan);
    void forEachStream(const std::function<void(LabStream&)>& action);
    void forEachOperation(const Plan& plan, int thread, auto action);
    void launchIteration(const Plan& plan, StreamIndex index);
    bool capturesPass() const { return m_plan.knobs().launch == LaunchMode::Graph; }

    const EngineContext& m_context;
    Publisher& m_publisher;
    const Order& m_order;
    Plan m_plan;
    std::stop_source m_stop; ///< Also ends the other threads' loops when one fails.
    std::stop_callback<std::function<void()>> m_onStop;
    SharedResources m_shared;
    GpuClock m_clock;
    ThreadTeam m_team;
    std::vector<OwnedStream> m_handles;
    std::vector<std::unique_ptr<LabStream>> m_streams;
};

} // namespace streamscope
