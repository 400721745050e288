#include "record/collector/recorded_program.h"

#include "protocol/helper_programs.h"
#include "protocol/swap_environment.h"
#include "record/collector/output_log.h"

#include <fmt/format.h>

namespace streamscope {
namespace {

std::vector<Setting> recorderEnvironment(const RecorderBrief& brief)
{
    const std::string library = recorderPath().string();
    std::error_code ignored;
    if (!std::filesystem::exists(library, ignored))
        throw GpuError(missingPart(library));
    std::vector<Setting> environment{{"CUDA_INJECTION64_PATH", library},
                                     {"NVTX_INJECTION64_PATH", library},
                                     {RecorderBrief::variable, brief.text()}};
    if (const std::string& cupti = brief.options.cupti; !cupti.empty()) {
        if (!std::filesystem::exists(cupti, ignored))
            throw InputError(fmt::format("there is no CUPTI at {}", cupti));
        environment.push_back({"STREAMSCOPE_CUPTI", std::filesystem::absolute(cupti).string()});
    }
    std::ranges::copy(swapEnvironment(brief.options), std::back_inserter(environment));
    return environment;
}

} // namespace

RecordedProgram::RecordedProgram(const std::vector<std::string>& words, const RecorderBrief& brief,
                                 std::vector<Descriptor> lentStreams)
{
    const bool hasPipes = lentStreams.empty();
    std::vector<Descriptor> streams = std::move(lentStreams);
    if (hasPipes) {
        Channel input = makePipe();
        m_input = std::move(input.writing);
        m_input.makeNonBlocking();
        streams.push_back(std::move(input.reading));
        for (Descriptor* ours : {&m_output, &m_errors}) {
            Channel pipe = makePipe();
            *ours = std::move(pipe.reading);
            streams.push_back(std::move(pipe.writing));
        }
    }
    m_process.emplace(
        ProcessSpec{.words = words,
                    .environment = recorderEnvironment(brief),
                    .streams = {streams.at(0).number(), streams.at(1).number(), streams.at(2).number()},
                    .ownGroup = hasPipes});
    m_process->letGo();
    if (hasPipes)
        m_logFile = OutputLog::pathFor(words.front(), id());
}

void RecordedProgram::keepOutput()
{
    if (m_logFile.empty())
        return;
    m_input.close();
    OutputLog log{m_logFile};
    // srun and containers end whatever is left once we have gone.
    while (m_output || m_errors || !status()) {
        std::array watches{Watch{m_output.number()}, Watch{m_errors.number()}};
        waitFor(watches, std::chrono::milliseconds{200});
        for (const auto& [pipe, watch] : {std::pair{&m_output, watches[0]}, {&m_errors, watches[1]}}) {
            if (!watch.ready)
                continue;
            const std::string text = pipe->read();
            if (text.empty())
                pipe->close();
            log.write(text);
        }
    }
}

int RecordedProgram::writeInput()
{
    int finished = 0;
    for (; !m_blocks.empty(); m_blocks.pop_front(), ++finished) {
        std::string& block = m_blocks.front();
        if (block.empty() || !m_input || !m_input.writeSome(block))
            m_input.close();
        else if (!block.empty())
            break;
    }
    return m_input ? finished : 0; // Without acknowledgements the viewer stops reading what nobody wants.
}

} // namespace streamscope
