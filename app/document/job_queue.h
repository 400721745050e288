#pragma once

#include <QObject>
#include <QThreadPool>

#include <functional>
#include <stop_token>

namespace streamscope {

/// Slow work, done in turn on another thread. Results and failures come back on the queue's own thread, and
/// never for a job that was cancelled.
class JobQueue final : public QObject {
public:
    using Failed = std::function<void(const QString& message)>;

    JobQueue();
    /// Cancels, and waits for the job that has begun.
    ~JobQueue() override;

    /// `work(stop_token)` runs elsewhere, so it must own what it reads. `done(result)` runs here.
    template <typename Work, typename Done>
    void add(Work work, Done done, Failed failed)
    {
        enqueue(
            [work = std::move(work), done = std::move(done)](const std::stop_token& stop) -> Delivery {
                return [done, result = std::make_shared<decltype(work(stop))>(work(stop))] {
                    done(std::move(*result));
                };
            },
            std::move(failed));
    }

    void cancel();
    bool isBusy() const { return m_pending > 0; }
    /// Waits for every job and delivers its result.
    void finish();

private:
    using Delivery = std::function<void()>;

    void enqueue(std::function<Delivery(const std::stop_token&)> work, Failed failed);

    QThreadPool m_thread;
    std::stop_source m_stop;
    int m_pending = 0;
};

} // namespace streamscope
