// The only file that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include "base/installation.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/try_command.h"
#include "protocol/link.h"
#include "window/launch.h"
#include "window/password_prompt.h"
#include "workload/lessons.h"

#include <CLI/CLI.hpp>

namespace streamscope::cli {
namespace {

/// Declares the subcommands and keeps what the parser fills in. The one that was named runs after parsing.
class Grammar {
public:
    Grammar()
        : m_app("See whether your CUDA streams overlap, why they don't, and what a fix would gain.",
                "streamscope")
    {
        m_app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
        m_app.require_subcommand(0, 1);
        m_app.set_version_flag("--version", "streamscope " + std::string{productVersion()});
        addList(m_app, "FILE", m_files, "Traces, workload files or lessons to open in the window");
        m_app.footer(
            "A TRACE is a .sscope, PyTorch, JAX, Nsight Systems or nvprof file, or LESSON:VARIANT for a "
            "bundled recording.\nExit status: 0 done, 1 a gate failed, 2 bad usage or input, 3 the GPU or "
            "worker failed.");
        declareLabCommands();
        declareSweep();
        declareFigures();
        declareRecord();
        declareTry();
        declareTraceCommands();
        declareAnalysisCommands();
    }

    int execute(int count, char** values)
    {
        try {
            m_app.parse(takeRecordedProgram(count, values), values);
        } catch (const CLI::Success& request) {
            return m_app.exit(request);
        } catch (const CLI::ParseError& error) {
            refuseMistypedCommand();
            const auto named = m_app.get_subcommands();
            throw InputError(std::string{error.what()} + "; see streamscope " +
                             (named.empty() ? "" : named.front()->get_name() + " ") + "--help");
        }
        refuseMistypedCommand();
        for (const auto& [command, action] : m_actions) {
            if (command->parsed())
                return action();
        }
        return runWindow({.arguments = m_files});
    }

private:
    CLI::App& add(const std::string& name, const std::string& description, std::function<int()> action)
    {
        CLI::App* command = m_app.add_subcommand(name, description);
        m_actions.emplace_back(command, std::move(action));
        return *command;
    }

    static CLI::Option* addList(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                                const std::string& description)
    {
        CLI::Option* option = command.add_option(name, values, description);
        option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
        return name.starts_with('-') ? option->allow_extra_args(false) : option;
    }

    static void addPicture(CLI::App& command, PictureArguments& picture)
    {
        command.add_option("--preset", picture.preset, "What a picture is for. A paper has two columns")
            ->type_name("screen|slide|paper|column");
        command.add_option("--width", picture.width, "Its width: pixels at scale 1, or such as 120mm")
            ->type_name("LENGTH");
        command.add_option("--height", picture.height, "Its height, likewise")->type_name("LENGTH");
        command.add_option("--type-size", picture.typeSize, "The size of its labels")->type_name("POINTS");
        command.add_option("--scale", picture.scale, "A PNG's pixels for each of the page's")
            ->type_name("NUMBER");
        addList(command, "--lanes", picture.lanes, "The lanes to draw, of host, streams, kernels and memory")
            ->type_name("NAME[,NAME]...");
        command.add_option("--theme", picture.theme, "A picture's colours")->type_name("light|dark");
        command.add_option("--title", picture.title, "A picture's title");
        addList(command, "--name", picture.names, "What to call the next run, from the top");
        addList(command, "--note", picture.notes, "A line of your own under the chart");
    }

    void addJson(CLI::App& command) { command.add_flag("--json", m_json, "Print JSON"); }

    static void addLauncher(CLI::App& command, LauncherArguments& launcher)
    {
        command
            .add_option("--launcher", launcher.command, R"(Run on another machine: "ssh host", "srun", ...)")
            ->type_name("COMMAND");
        command.add_option("--bundle", launcher.bundle, "Where the bundle is unpacked there")
            ->type_name("FOLDER");
        command.add_option("--cwd", launcher.folder, "The folder to run in")->type_name("FOLDER");
        addList(command, "--env", launcher.environment, "A variable to run with")->type_name("NAME=VALUE");
    }

    static void addTrace(CLI::App& command, TraceArguments& trace)
    {
        addList(command, "TRACE", trace.traces, "Several, such as ranks, share one time axis")->required();
        addPart(command, trace);
    }

    static void addPart(CLI::App& command, TraceArguments& trace)
    {
        CLI::Option* range = command.add_option("--range", trace.range,
                                                "Keep the work launched in the last NVTX or "
                                                "PyTorch range of this name");
        range->type_name("NAME");
        command
            .add_option("--from", trace.from, "Keep the work launched from this time on, such as 20ms or 5s")
            ->type_name("TIME")
            ->excludes(range);
        command.add_option("--to", trace.to, "Keep the work launched before this time")
            ->type_name("TIME")
            ->excludes(range);
        CLI::Option* whole = command.add_flag("--whole", trace.whole,
                                              "Judge the whole trace, start-up included, and not its steps");
        command.add_option("--steps", trace.stepRange, "Take each range of this name for a step")
            ->type_name("NAME")
            ->excludes(whole);
        command.add_option("--under", trace.under, "Where the swaps were toggled, the setting to judge")
            ->type_name("as-written|SWAP[,SWAP]")
            ->excludes("--whole", "--range", "--from", "--to");
    }

    static void addRun(CLI::App& command, RunArguments& run)
    {
        command.add_option("WORKLOAD", run.workload, "LESSON[:VARIANT], or a workload file")->required();
        addRunOptions(command, run);
    }

    static void addRunOptions(CLI::App& command, RunArguments& run)
    {
        addList(command, "--set", run.settings, "Change a knob")->type_name("KEY=VALUE");
        command.add_option("--backend", run.backend, "auto takes the GPU where there is one")
            ->type_name("auto|gpu|model");
        command.add_option("--timing", run.timing, "What times the GPU's work")
            ->type_name("cupti|events|off");
        command
            .add_option("--profile", run.profile,
                        "The GPU that the model stands for: a bundled name, or a file from calibrate")
            ->type_name("PROFILE.toml");
        addLauncher(command, run.launcher);
    }

    void declareLabCommands()
    {
        CLI::App& check = add("doctor", "GPU, driver, CUPTI: what works here, and how to mend what doesn't",
                              [this] { return doctor(m_run.launcher, m_json); });
        addJson(check);
        addLauncher(check, m_run.launcher);

        addJson(
            add("lessons", "List the lessons and their variants", [this] { return listLessons(m_json); }));

        CLI::App& pass =
            add("run", "Make one timed pass of a lesson or a workload", [this] { return run(m_run); });
        addRun(pass, m_run);
        pass.add_flag("--live", m_run.live, "Open the window on the run");
        pass.add_option("-o,--output", m_run.output, "Where the trace goes")->type_name("OUT.sscope");

        CLI::App& code = add("source", "Write a workload as a stand-alone .cu file",
                             [this] { return writeSource(m_run); });
        code.add_option("WORKLOAD", m_run.workload, "LESSON[:VARIANT], or a workload file")->required();
        addList(code, "--set", m_run.settings, "Change a knob")->type_name("KEY=VALUE");
        code.add_option("-o,--output", m_run.output, "Standard output without it")->type_name("OUT.cu");

        CLI::App& survey =
            add("what-blocks", "Measure which calls block the host or other streams on this GPU",
                [this] { return whatBlocks(m_run, m_json); });
        addList(survey, "--set", m_run.settings, "stream_kind, gpu, or a knob of CUDA's environment")
            ->type_name("KEY=VALUE");
        addJson(survey);
        survey.add_option("-o,--output", m_run.output, "Standard output without it")->type_name("OUT.md");
        addLauncher(survey, m_run.launcher);
    }

    void declareSweep()
    {
        CLI::App& over = add("sweep", "Run a workload over the values of one knob or two",
                             [this] { return sweep(m_sweep); });
        addRun(over, m_sweep.run);
        addList(over, "--over", m_sweep.over, "A knob and its values")
            ->type_name("KEY=V1,V2,...")
            ->required();
        over.add_option("--repeat", m_sweep.repeat, "Passes for each point, of which it takes the median")
            ->type_name("COUNT")
            ->capture_default_str();
        over.add_option("--metric", m_sweep.metric, "What a chart shows")
            ->type_name("wall|overlap|host-blocked|peak-memory");
        over.add_option("--chart", m_sweep.chart, "How it shows two knobs")->type_name("heat-map|lines");
        over.add_option("--theme", m_sweep.theme, "A chart's colours")->type_name("light|dark");
        over.add_option("-o,--output", m_sweep.run.output, "Its extension gives the format")
            ->type_name("OUT.{csv,png,svg,pdf}")
            ->required();
    }

    void declareFigures()
    {
        CLI::App& modes = add("allocations", "Draw a workload under each allocation mode, the fastest first",
                              [this] { return rankAllocations(m_run, m_picture); });
        addRun(modes, m_run);
        addPicture(modes, m_picture);

        CLI::App& blocks = add("sm-view", "Draw which of a workload's blocks ran on which SM",
                               [this] { return smView(m_run, m_picture.theme); });
        blocks.add_option("WORKLOAD", m_run.workload, "LESSON[:VARIANT], or a workload file")->required();
        addList(blocks, "--set", m_run.settings, "Change a knob")->type_name("KEY=VALUE");
        blocks.add_option("--theme", m_picture.theme, "A picture's colours")->type_name("light|dark");
        addLauncher(blocks, m_run.launcher);
        for (CLI::App* command : {&modes, &blocks})
            command->add_option("-o,--output", m_run.output, "Its extension gives the format")
                ->type_name("OUT.{png,svg,pdf}")
                ->required();
    }

    void declareRecord()
    {
        CLI::App& command = add("record", "Record a CUDA program as it runs, unmodified",
                                [this] { return record(m_record); });
        addList(command, "PROGRAM", m_record.words, "The program and its arguments, after --");
        command.add_option("-o,--output", m_record.output, "Where the trace goes; %r is this process's rank")
            ->type_name("OUT.sscope");
        command.add_option("--title", m_record.title, "The trace's title, in place of the program's name");
        CLI::Option* live = command.add_flag("--live", m_record.live, "Show it in the window as it runs");
        command.add_flag("--toggle", m_record.toggle, "Let the window change its allocation as it runs")
            ->needs(live);
        command.add_flag("--light", m_record.light, "Record GPU work and NVTX ranges, but no calls");
        command
            .add_option("--swap", m_record.swaps,
                        "Change its calls: cache, keep-pool, queues, no-wait, non-blocking")
            ->type_name("NAME[,NAME]...");
        command.add_option("--delay", m_record.delay, "Keep nothing before this time, such as 10s")
            ->type_name("TIME");
        command.add_option("--duration", m_record.duration, "Keep this much; the program runs on")
            ->type_name("TIME");
        command.add_option("--range", m_record.range, "Keep what is issued inside NVTX ranges of this name")
            ->type_name("NAME");
        command.add_option("--cupti", m_record.cupti, "The CUPTI library to use, or its folder")
            ->type_name("PATH");
        command.add_option("--callbacks", m_record.callbacks, "Time the program's host callbacks")
            ->type_name("auto|on|off");
        command.add_option("--graphs", m_record.graphs, "Record a CUDA graph's nodes, or each launch as one")
            ->type_name("nodes|whole");
        addLauncher(command, m_record.launcher);
    }

    void declareTry()
    {
        CLI::App& command =
            add("try", "Run a program as written and under swaps, and measure what each gains",
                [this] { return trySwaps(m_try, m_json); });
        addList(command, "PROGRAM", m_try.words, "The program and its arguments, after --");
        addList(command, "--swap", m_try.swaps,
                "A setting to try: cache, keep-pool, queues, no-wait, non-blocking. Without it, the safe "
                "ones that the findings suggest")
            ->type_name("NAME[,NAME]");
        command.add_option("--repeat", m_try.repeat, "Timed runs of each setting; 3 without it")
            ->type_name("COUNT");
        command.add_option("--range", m_try.range, "Time the last NVTX range of this name, and not a step")
            ->type_name("NAME");
        command.add_option("--duration", m_try.duration, "End each run after this long")->type_name("TIME");
        command
            .add_option("--check", m_try.check, "A shell command that judges each run, and reads its output")
            ->type_name("COMMAND");
        addJson(command);
        command.add_option("-o,--output", m_try.output, "A picture or a report")
            ->type_name("OUT.{png,svg,pdf,html}");
        command.add_option("--cupti", m_try.cupti, "The CUPTI library to use, or its folder")
            ->type_name("PATH");
        addLauncher(command, m_try.launcher);
    }

    /// Returns how many words are left to parse. CLI11 would rewrite some of a program's, such as "[a,b]".
    int takeRecordedProgram(int count, char** values)
    {
        const std::string name = count < 2 ? "" : values[1];
        if (name != "record" && name != "try")
            return count;
        int ours = 2;
        while (ours < count && values[ours][0] == '-' && std::string_view{values[ours]} != "--") {
            const CLI::Option* option = m_app.get_subcommand(name)->get_option_no_throw(values[ours]);
            ours =
                std::min(count, ours + (option != nullptr && option->get_items_expected_min() > 0 ? 2 : 1));
        }
        const bool hasMarker = ours < count && std::string_view{values[ours]} == "--";
        (name == "try" ? m_try.words : m_record.words)
            .assign(values + ours + (hasMarker ? 1 : 0), values + count);
        return ours;
    }

    void declareTraceCommands()
    {
        CLI::App& figures = add("stats", "A trace's counts, times and overlap",
                                [this] { return stats(m_trace, m_by, m_json); });
        addTrace(figures, m_trace);
        figures.add_option("--by", m_by, "Add a table of where the GPU's time goes")
            ->type_name("kernel|operator|range|line");
        addJson(figures);

        CLI::App& out = add("export", "Write a trace as a picture, data or a report",
                            [this] { return exportAs(m_export); });
        addTrace(out, m_export.trace);
        out.add_option("-o,--output", m_export.output, "Its extension gives the format")
            ->type_name("OUT.{png,svg,pdf,gif,json,csv,html,sscope}")
            ->required();
        addPicture(out, m_export.picture);
        addList(out, "--beside", m_export.beside, "Another run to draw under it, on the same axis")
            ->type_name("TRACE");
        out.add_flag("--preview", m_export.hasPreview, "Draw the first finding's predicted fix under it");
        out.add_flag("--no-callout", m_export.hasNoCallout, "Leave the first finding out of a picture");
        out.add_option("--colour-by", m_export.colourBy, "What a picture's colours stand for")
            ->type_name("kind|stream|name|cause");
    }

    void declareAnalysisCommands()
    {
        CLI::App& why =
            add("explain", "How long a step takes, what holds it up, and what each fix would gain",
                [this] { return explainTrace(m_trace, m_json, m_details); });
        addTrace(why, m_trace);
        addJson(why);
        why.add_flag("--details", m_details,
                     "Also each fix's code and conditions, start-up's findings, and notes");

        CLI::App& both = add("compare", "What changed between two runs; a gate for CI",
                             [this] { return compareRuns(m_compare, m_json); });
        both.add_option("BEFORE", m_compare.before, "A trace, or a folder of its repeats or ranks")
            ->required();
        both.add_option("AFTER", m_compare.after, "The same")->required();
        addPart(both, m_compare.part);
        addJson(both);
        both.add_option("-o,--output", m_compare.output, "Also write a picture, a report or Markdown")
            ->type_name("OUT.{png,svg,pdf,html,md}");
        addPicture(both, m_compare.picture);
        both.add_option("--fail-slower", m_compare.failSlower,
                        "Exit with 1 if AFTER's median is slower by more")
            ->type_name("PERCENT");
        addList(both, "--fail-on", m_compare.failOn, "Exit with 1 if AFTER has this finding")
            ->type_name("CAUSE");
        both.add_flag("--fail-on-new", m_compare.failOnNew,
                      "Exit with 1 if AFTER has a finding at a site where BEFORE has none");
        CLI::Option* repeat = both.add_option("--repeat", m_compare.repeat,
                                              "Run BEFORE and AFTER, lessons or workload files, this often");
        repeat->type_name("COUNT")->excludes("--range", "--from", "--to", "--steps");
        auto earlier = std::ssize(both.get_options());
        addRunOptions(both, m_compare.run);
        for (CLI::Option* option : both.get_options()) {
            if (earlier-- <= 0)
                option->needs(repeat);
        }

        CLI::App& measure =
            add("calibrate", "Measure this GPU for the model", [this] { return calibrate(m_calibrate); });
        measure.add_option("-o,--output", m_calibrate.output, "Where the profile goes")
            ->type_name("PROFILE.toml")
            ->required();
        measure.add_option("--gpu", m_calibrate.gpu, "Which GPU, counted from 0")->type_name("NUMBER");
        measure.add_option("--keep", m_calibrate.keep, "Also save the runs that it is read from")
            ->type_name("FOLDER");
        addLauncher(measure, m_calibrate.launcher);
    }

    /// A bare word that is neither a file nor a lesson would otherwise open the window, only to fail there.
    void refuseMistypedCommand() const
    {
        const CLI::results_t& words = m_app.get_option("FILE")->results();
        if (words.empty())
            return;
        const std::string& word = words.front();
        std::vector<std::string_view> names;
        names.reserve(m_actions.size());
        for (const auto& [command, action] : m_actions)
            names.emplace_back(command->get_name());
        if (!m_app.get_subcommands().empty())
            throw InputError("'" + word + "' is out of place: the command comes first");
        try {
            resolveTracePath(word);
        } catch (const InputError&) {
            if (!nearestName(word, names) && word != "help")
                throw;
            throw InputError(unknownName("command", word, names));
        }
    }

    CLI::App m_app;
    std::vector<std::pair<CLI::App*, std::function<int()>>> m_actions;
    std::vector<std::string> m_files;
    std::optional<std::string> m_by;
    bool m_json = false;
    bool m_details = false;
    RunArguments m_run;
    RecordArguments m_record;
    TryArguments m_try;
    TraceArguments m_trace;
    PictureArguments m_picture;
    ExportArguments m_export;
    CompareArguments m_compare;
    SweepArguments m_sweep;
    CalibrateArguments m_calibrate;
};

} // namespace

int runCommandLine(int count, char** values) noexcept
{
    try {
        if (count == 2 && environmentVariable(promptVariable))
            return answerLauncherPrompt(values[1]);
        return Grammar{}.execute(count, values);
    } catch (const Cancelled&) {
        printMessage("stopped, so nothing was written");
        endByInterrupt();
        return exit_status::badInput;
    } catch (const GpuError& error) {
        printMessage(error.what());
        return exit_status::gpuFailed;
    } catch (const std::bad_alloc&) {
        printMessage("this machine has too little memory for that");
        return exit_status::badInput;
    } catch (const std::exception& error) {
        printMessage(error.what());
        return exit_status::badInput;
    }
}

} // namespace streamscope::cli
