#include "capture/lab.h"

#include "capture/worker_client.h"

#include <deque>
#include <mutex>
#include <thread>

namespace streamscope {

using namespace std::chrono_literals;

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
        : m_listener(std::move(listener)),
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
            while (const std::optional<Wish> wish = nextWish())
                grant(*wish);
            if (!quit.stop_requested())
                attend();
        }
    }

    /// Waits for the worker or the next wish.
    void attend()
    {
        if (!m_worker) {
            std::array watches{Watch{m_doorbell.descriptor()}};
            waitFor(watches, 1s);
        } else if (!m_worker->pump(&m_doorbell)) {
            m_worker.reset();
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
        if (wish.kind != Wish::Kind::Prepare && m_worker && !m_worker->settle())
            m_worker.reset();
        if (wish.kind == Wish::Kind::Stop)
            return;
        const bool starts = wish.kind == Wish::Kind::Start;
        try {
            if (starts && isOvertaken()) {
                m_listener.onEnd({wish.id});
            } else if (starts) {
                validate(wish.request.workload);
                workerFor(wish.request).start(wish.id, wish.request);
            } else if (!m_worker || m_worker->isIdle()) {
                workerFor(wish.request);
            }
        } catch (const Error& error) {
            if (starts)
                m_listener.onEnd({wish.id, error.what(), dynamic_cast<const GpuError*>(&error) != nullptr});
        }
    }

    WorkerClient& workerFor(const RunRequest& request)
    {
        if (!m_worker || !m_worker->suits(request))
            m_worker.emplace(request, m_listener, m_patience);
        return *m_worker;
    }

    LabListener m_listener;
    Duration m_patience;
    std::optional<WorkerClient> m_worker;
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
