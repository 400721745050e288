#pragma once

#include "record/python/python_process.h"

namespace streamscope {

/// Finds the Python line behind each CUDA call of the thread that made it.
class PythonCaller {
public:
    explicit PythonCaller(PythonProcess& process)
        : m_process(process), m_reader(process.interpreter, process.stacks)
    {
    }
    ~PythonCaller() { m_thread->hasEnded = true; }
    PythonCaller(const PythonCaller&) = delete;
    PythonCaller& operator=(const PythonCaller&) = delete;

    void setInCall(bool isInCall) { m_thread->isInCall.store(isInCall, std::memory_order_relaxed); }
    /// Of a call that has just ended. If `mayBorrow`, a thread without frames takes the stack of the one that
    /// waits for it. Null where there is neither.
    const PythonStack* stackOfCall(Interval call, bool mayBorrow, LibraryLine line = LibraryLine::Omit);

private:
    Sighting readOwn(LibraryLine line);
    const PythonStack* borrow(Interval call, Time previousCall);
    void findLender();

    PythonProcess& m_process;
    StackReader m_reader;
    std::shared_ptr<PythonThread> m_thread = std::make_shared<PythonThread>();
    bool m_isMainThread = m_thread->id == getpid();
    bool m_isListed = false;

    std::shared_ptr<PythonThread> m_lender;
    const PythonStack* m_borrowed = nullptr;
    Time m_borrowedAt;
    /// When the time spent on reading other threads will have been made up for.
    Time m_paidOffAt;
};

} // namespace streamscope
