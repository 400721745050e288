#pragma once

#include "engine/explain/expected_findings.h"
#include "explain/analysis.h"
#include "support/host_script.h"

// All that a cause's test file needs.
namespace streamscope::test {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// A program that one cause holds up, and the same program cured. Defining one at namespace scope also puts
/// it through the tests of invariance, of several processes and of honest verdicts.
class Stall {
public:
    using Program = void (*)(HostScript&, bool stalled);

    Stall(std::string_view stallName, Cause stallCause, Program program) noexcept;
    Stall(const Stall&) = delete;
    Stall& operator=(const Stall&) = delete;

    static const std::vector<const Stall*>& all();

    TracePtr stalled(HostScript script = {}) const;
    TracePtr cured() const;
    /// How much sooner the cured program ends.
    Duration gain() const;

    std::string_view name;
    Cause cause;

private:
    Program m_program;
};

/// The stalled trace has this cause alone, and it costs what the cure gains. The cured trace has no finding.
void expectFoundAndCured(const Stall& stall, Gain gain = Gain::Alone);

/// Three rounds of a 2 ms kernel on each of two streams: 6 ms side by side, 12 ms in turn. `action` follows
/// each launch, and is told the stream.
void alternate(HostScript& script, const std::function<void(int)>& action);

class ScriptTest : public testing::Test, public HostScript {
protected:
    Explanation withAfterEachKernel(const std::function<void(int)>& action);
};

/// For suites that are instantiated with Stall::all() and named by nameOfStall().
using StallTest = testing::TestWithParam<const Stall*>;

inline std::string nameOfStall(const testing::TestParamInfo<const Stall*>& test)
{
    return std::string{test.param->name};
}

} // namespace streamscope::test
