#include "explain/snippet.h"

#include <algorithm>

namespace streamscope {
namespace {

std::vector<Snippet> shellSnippets()
{
    return {
        {{Cause::LaunchBlocking}, Library::Shell, Evidence::LaunchesBlock, R"(
# Unless you are still looking for a launch that fails.
unset CUDA_LAUNCH_BLOCKING)"},

        {{Cause::HardwareQueue}, Library::Shell, Evidence::DefaultQueues, R"(
# This keeps a number that is set already.
export CUDA_DEVICE_MAX_CONNECTIONS="${CUDA_DEVICE_MAX_CONNECTIONS:-32}")"},
    };
}

} // namespace

std::span<const Snippet> allSnippets()
{
    static const std::vector<Snippet> table = [] {
        std::vector<Snippet> all;
        for (const auto& part : {cudaSnippets(), pythonSnippets(), shellSnippets()})
            all.insert(all.end(), part.begin(), part.end());
        for (Snippet& snippet : all)
            snippet.text = trimmed(snippet.text);
        return all;
    }();
    return table;
}

std::string_view snippetFor(Cause cause, Library library, Evidence evidence)
{
    const auto found = std::ranges::find_if(allSnippets(), [&](const Snippet& snippet) {
        return snippet.causes.contains(cause) && snippet.evidence == evidence &&
               (snippet.library == library || snippet.library == Library::Shell);
    });
    return found == allSnippets().end() ? std::string_view{} : found->text;
}

} // namespace streamscope
