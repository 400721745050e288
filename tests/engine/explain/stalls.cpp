#include "engine/explain/stalls.h"

namespace streamscope::test {
namespace {

std::vector<const Stall*>& definedStalls()
{
    static std::vector<const Stall*> stalls;
    return stalls;
}

} // namespace

Stall::Stall(std::string_view stallName, Cause stallCause, Program program) noexcept
    : name(stallName), cause(stallCause), m_program(program)
{
    definedStalls().push_back(this);
}

const std::vector<const Stall*>& Stall::all()
{
    return definedStalls();
}

TracePtr Stall::stalled(HostScript script) const
{
    m_program(script, true);
    return script.finish();
}

TracePtr Stall::cured() const
{
    HostScript script;
    m_program(script, false);
    return script.finish();
}

Duration Stall::gain() const
{
    return stalled()->wall().length() - cured()->wall().length();
}

void expectFoundAndCured(const Stall& stall, Gain gain)
{
    EXPECT_THAT(explain(stall.stalled()), findsOnly(stall.cause, stall.gain(), gain));
    EXPECT_THAT(explain(stall.cured()), findsNothing());
}

void alternate(HostScript& script, const std::function<void(int)>& action)
{
    for (int turn = 0; turn < 6; ++turn) {
        script.run(1 + turn % 2, 2000);
        action(1 + turn % 2);
    }
}

Explanation ScriptTest::withAfterEachKernel(const std::function<void(int)>& action)
{
    alternate(*this, action);
    return explain(finish());
}

} // namespace streamscope::test
