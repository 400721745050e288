#pragma once

#include "workload/source/listing.h"
#include "workload/workload.h"

#include <map>

namespace streamscope::source {

/// Which of a workload's buffers exist before the pass, and which come and go with an iteration.
struct BufferNeeds {
    explicit BufferNeeds(const Workload& workload);

    bool device = false;
    bool allocatesDevice = false;
    bool standingDevice = false;
    bool host = false;
    bool pinsHost = false;
    bool standingHost = false;
    bool spare = false;
};

/// Writes the CUDA calls of single steps.
class Statements {
public:
    explicit Statements(const Workload& workload);

    const BufferNeeds& buffers() const { return m_buffers; }
    /// The __global__ functions, and the variables for grids that depend on the GPU.
    void declareKernels(Listing& out) const;
    /// What those kernels need once CUDA has started.
    void setUpKernels(Listing& out) const;
    /// Whether write() would write anything.
    bool doesAnything(const Step& step) const;
    /// `s` is the expression for the stream's index.
    void write(Listing& out, const Step& step, const std::string& s) const;

    const std::string& eventVariable(const std::string& name) const { return m_eventVariables.at(name); }
    std::span<const std::string> events() const { return m_events; }

private:
    struct Kernel {
        Step step;
        std::string function;
        std::string grid;
    };

    /// All that a kernel's function and grid depend on.
    using KernelKey = std::tuple<std::string, StepKind, bool, int, bool, int, Bytes>;

    static KernelKey keyOf(const Step& step);
    void launch(Listing& out, const Step& step, const std::string& s) const;
    void callThrust(Listing& out, const Step& step, const std::string& s) const;
    void allocate(Listing& out, const std::string& s) const;
    void release(Listing& out, const std::string& s) const;

    const Workload& m_workload;
    BufferNeeds m_buffers;
    std::vector<Kernel> m_kernels;
    std::map<KernelKey, std::size_t> m_placeOfKernel;
    std::vector<std::string> m_events;
    std::map<std::string, std::string> m_eventVariables;
};

/// "4 << 20", "40'000'000".
std::string sizeLiteral(Bytes size);

} // namespace streamscope::source
