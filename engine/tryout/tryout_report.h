#pragma once

#include "formats/statistics_report.h"
#include "tryout/tryout.h"

// A try-out in words, the same in the terminal, the window and a report. All text is plain.
namespace streamscope {

/// A program's output, arguments and source are for its user's screen alone.
enum class Audience : std::uint8_t { Screen, File };

/// How often the program will be run, in a sentence.
std::string announcementOf(const TryPlan& plan, std::string_view title);
/// "run 3 of 8: cache, timed. About 12 s left".
std::string progressText(const TryProgress& progress);

/// A row for each trial.
FigureTable trialTable(const Tryout& tryout);
/// "52.6% ± 0.4", or why there is no gain to give.
std::string gainText(const SwapTrial& trial);
/// What was timed, and how.
std::string methodOf(const Tryout& tryout);
/// What else there is to know of the trials, a sentence or two each.
std::vector<std::string> remarksOn(const Tryout& tryout, Audience audience);
/// "no-wait is predicted to gain 42%. It was not run: ...".
std::string untriedText(const UntriedSwap& untried);
/// The best swap and its gain, or why there is none.
std::string verdictOf(const Tryout& tryout);
/// "In step(), solver.cu:88: allocate once ...".
std::string changeText(const SourceChange& change);

/// The user's command, to try the other swaps with.
struct TryCommand {
    std::vector<std::string> options; ///< Without any --swap.
    std::vector<std::string> program;

    std::string with(SwapSet swaps, Audience audience) const;
};

std::string tryoutText(const Tryout& tryout, const TryCommand& command);
std::string tryoutJson(const Tryout& tryout, const TryCommand& command);
/// One page, with `svg` as its picture.
std::string tryoutHtml(const Tryout& tryout, const TryCommand& command, std::string svg);

} // namespace streamscope
