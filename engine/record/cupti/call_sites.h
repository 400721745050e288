#pragma once

#include "record/cupti/host_log.h"

namespace streamscope {

class PythonProcess;

/// Says where in the program each call was made. In Python that is every call's line. Elsewhere it is the
/// native stack, of any call that can wait and of those on either side of a pause, so that a run of launches
/// pays for none. A process has at most one, which is never destroyed.
class CallSites {
public:
    /// `python` is null in other programs. Call it on the thread that starts CUDA.
    explicit CallSites(PythonProcess* python);

    /// For the thread's outermost call.
    void setInCall(bool isInCall) const
    {
        if (m_python != nullptr)
            tellPython(isInCall);
    }
    /// For a call that has just ended and is kept. `role` is its function's, whether or not it was captured.
    void locate(HostEvent& call, CallRole role) const;

private:
    void tellPython(bool isInCall) const;

    PythonProcess* m_python;
};

} // namespace streamscope
