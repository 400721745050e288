#include "lab/lab.h"

#include "lab/model_client.h"
#include "lab/worker_client.h"

#include <deque>
#include <mutex>
#include <set>
#include <thread>

namespace streamscope {

using namespace std::chrono_literals;

namespace {

/// Looking for a GPU costs a process, and one may yet turn up, as when another program lets go of it.
constexpr Duration timeBetweenLooksForGpu = 30s;

/// Whoever names a machine or a GPU wants to hear that it is not there.
bool mayUseModel(const RunRequest& request)
{
    return request.backend == Backend::Auto && !request.launcher.isRemote() &&
           request.workload.knobs.gpu == 0;
}

} // namespace

/// Carries out the Lab's wishes in order, on a thread of its own.
class Lab::Supervisor {
public:
    struct Wish {
        enum class Kind : std::uint8_t { Prepare, Start, Stop };
        Kind kind = Kind::Stop;
        RequestId id = 0;
        RunRequest request;
    };

    Supervisor(LabListener listener, Duration patience)
        : m_onEnd(std::move(listener.onEnd)),
          m_listener{std::move(listener.onTrace), [this](const RunEnd& end) { report(end); },
                     std::move(listener.onChatter)},
          m_workerListener{m_listener.onTrace, [this](const RunEnd& end) { noteEndOnGpu(end); },
                           m_listener.onChatter},
          m_patience(patience),
          m_thread([this](const std::stop_token& quit) { run(quit); })
    {
    }

    RequestId post(Wish wish)
    {
        const std::scoped_lock lock{m_mutex};
        if (wish.kind == Wish::Kind::Start)
            wish.id = ++m_lastRequest;
        m_wishes.push_back(std::move(wish));
        m_doorbell.ring();
        return m_lastRequest;
    }

private:
    void run(const std::stop_token& quit)
    {
        const std::stop_callback wake{quit, [this] { m_doorbell.ring(); }};
        while (!quit.stop_requested()) {
            try {
                while (const std::optional<Wish> wish = nextWish())
                    grant(*wish);
                if (!quit.stop_requested())
                    attend();
            } catch (const std::bad_alloc&) {
                giveUp();
            }
        }
    }

    void report(const RunEnd& end)
    {
        m_onEnd(end);
        m_unended.erase(end.request);
    }

    /// Lets go of the pass first, since even the news needs some memory.
    void giveUp()
    {
        m_model.reset();
        m_worker.reset();
        m_awaitingGpu.reset();
        while (!m_unended.empty())
            report({.request = *m_unended.begin(),
                    .failure = "this machine has too little memory for the pass; give it fewer iterations",
                    .badInput = true});
    }

    /// Waits for the model, the worker or the next wish.
    void attend()
    {
        if (m_model) {
            if (!m_model->pump(m_doorbell))
                m_model.reset();
        } else if (!m_worker) {
            std::array watches{Watch{m_doorbell.descriptor()}};
            waitFor(watches, 1s);
        } else if (!m_worker->pump(&m_doorbell)) {
            m_worker.reset();
            if (const std::optional<Wish> wish = std::exchange(m_awaitingGpu, {}))
                start(*wish);
        }
    }

    std::optional<Wish> nextWish()
    {
        const std::scoped_lock lock{m_mutex};
        if (m_wishes.empty()) {
            m_doorbell.clear();
            return std::nullopt;
        }
        Wish wish = std::move(m_wishes.front());
        m_wishes.pop_front();
        return wish;
    }

    bool isOvertaken()
    {
        const std::scoped_lock lock{m_mutex};
        return std::ranges::any_of(m_wishes,
                                   [](const Wish& wish) { return wish.kind != Wish::Kind::Prepare; });
    }

    void grant(const Wish& wish)
    {
        if (wish.kind == Wish::Kind::Prepare) {
            prepare(wish.request);
            return;
        }
        if (wish.kind == Wish::Kind::Start)
            m_unended.insert(wish.id);
        if (m_model)
            m_model->stop();
        m_model.reset();
        if (m_worker && !m_worker->settle())
            m_worker.reset();
        if (const std::optional<Wish> replaced = std::exchange(m_awaitingGpu, {}))
            m_listener.onEnd({replaced->id});
        if (wish.kind == Wish::Kind::Start)
            start(wish);
    }

    void prepare(const RunRequest& request)
    {
        try {
            if (!usesModel(request) && !m_model && (!m_worker || m_worker->isIdle()))
                workerFor(request);
        } catch (const Error&) {
            return; // The request that needs this worker will say why there is none.
        }
    }

    void start(const Wish& wish)
    {
        if (isOvertaken()) {
            m_listener.onEnd({wish.id});
            return;
        }
        try {
            validate(wish.request.workload);
            if (usesModel(wish.request) || !startOnGpu(wish))
                m_model.emplace(wish.id, wish.request, m_listener);
        } catch (const Error& error) {
            const bool lacksGpu = dynamic_cast<const GpuError*>(&error) != nullptr;
            m_listener.onEnd({wish.id, error.what(), lacksGpu, !lacksGpu});
        }
    }

    /// False if the model is to stand in.
    bool startOnGpu(const Wish& wish)
    {
        try {
            workerFor(wish.request).start(wish.id, wish.request);
        } catch (const GpuError& error) {
            if (!mayUseModel(wish.request))
                throw;
            noteNoGpu(error.what());
            return false;
        }
        if (mayUseModel(wish.request))
            m_awaitingGpu = wish;
        return true;
    }

    void noteEndOnGpu(const RunEnd& end)
    {
        if (m_awaitingGpu && end.gpuUnavailable) {
            noteNoGpu(end.failure);
        } else {
            m_awaitingGpu.reset();
            m_listener.onEnd(end);
        }
    }

    void noteNoGpu(const std::string& reason)
    {
        m_nextLookForGpu = monotonicNow() + timeBetweenLooksForGpu;
        if (std::exchange(m_whyNoGpu, reason) != reason && m_listener.onChatter)
            m_listener.onChatter("No GPU to run on, so the model predicts the run. " + reason + "\n");
    }

    bool usesModel(const RunRequest& request) const
    {
        return request.backend == Backend::Model ||
               (mayUseModel(request) && monotonicNow() < m_nextLookForGpu);
    }

    WorkerClient& workerFor(const RunRequest& request)
    {
        if (!m_worker || !m_worker->suits(request))
            m_worker.emplace(request, m_workerListener, m_patience);
        return *m_worker;
    }

    std::function<void(const RunEnd&)> m_onEnd;
    std::set<RequestId> m_unended;
    LabListener m_listener;
    LabListener m_workerListener;
    Duration m_patience;
    std::optional<WorkerClient> m_worker;
    std::optional<ModelClient> m_model;
    std::optional<Wish> m_awaitingGpu; ///< The current request, if the model is to take it for want of a GPU.
    Time m_nextLookForGpu = Time::min();
    std::string m_whyNoGpu;
    Doorbell m_doorbell;
    std::mutex m_mutex;
    std::deque<Wish> m_wishes;
    RequestId m_lastRequest = 0;
    std::jthread m_thread;
};

Lab::Lab(LabListener listener, Duration patience)
    : m_supervisor(std::make_unique<Supervisor>(std::move(listener), patience))
{
}

Lab::~Lab() = default;

void Lab::prepare(const RunRequest& request)
{
    m_supervisor->post({.kind = Supervisor::Wish::Kind::Prepare, .request = request});
}

RequestId Lab::start(RunRequest request)
{
    return m_supervisor->post({.kind = Supervisor::Wish::Kind::Start, .request = std::move(request)});
}

void Lab::stop()
{
    m_supervisor->post({.kind = Supervisor::Wish::Kind::Stop});
}

} // namespace streamscope
