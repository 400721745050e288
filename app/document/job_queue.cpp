#include "document/job_queue.h"

#include "document/qt_text.h"

#include <QCoreApplication>

namespace streamscope {
namespace {

constexpr const char* outOfMemory = "This machine has too little memory for that.";

} // namespace

JobQueue::JobQueue()
{
    m_thread.setMaxThreadCount(1);
}

JobQueue::~JobQueue()
{
    cancel();
    m_thread.waitForDone();
}

void JobQueue::enqueue(std::function<Delivery(const std::stop_token&)> work, Failed failed)
{
    ++m_pending;
    m_thread.start([this, work = std::move(work), failed = std::move(failed), stop = m_stop.get_token()] {
        if (stop.stop_requested())
            return;
        Delivery delivery;
        try {
            delivery = work(stop);
        } catch (const std::bad_alloc&) {
            delivery = [failed] { failed(outOfMemory); };
        } catch (const std::exception& error) {
            delivery = [failed, message = sentence(error.what())] { failed(message); };
        }
        // A result that nobody wants is freed here, since a large one would hold up the queue's own thread.
        if (stop.stop_requested())
            return;
        const auto deliver = [this, stop, delivery, failed] {
            if (stop.stop_requested())
                return;
            --m_pending;
            // Taking in a large result needs memory too, and no exception may reach Qt's event loop.
            try {
                delivery();
            } catch (const std::bad_alloc&) {
                failed(outOfMemory);
            }
        };
        QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
    });
}

void JobQueue::cancel()
{
    m_stop.request_stop();
    m_stop = {};
    m_pending = 0;
}

void JobQueue::finish()
{
    while (isBusy()) {
        m_thread.waitForDone();
        QCoreApplication::sendPostedEvents(this);
    }
}

} // namespace streamscope
