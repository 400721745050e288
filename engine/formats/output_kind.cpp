#include "formats/output_kind.h"

#include "base/text.h"
#include "formats/native/chunks.h"

#include <array>

// What stands here stays when a writer changes: users' folders hold the files of every earlier release.
namespace streamscope {
namespace {

using namespace std::string_view_literals;

std::string_view before(std::string_view text, std::string_view end)
{
    return text.substr(0, text.find(end));
}

std::string_view after(std::string_view text, std::string_view start)
{
    const std::size_t at = text.find(start);
    return at == std::string_view::npos ? std::string_view{} : text.substr(at + start.size());
}

bool isTable(std::string_view head)
{
    const std::string_view heading = before(head, "\n");
    return heading.ends_with(",grid,block,registers,shared_memory,call_site,full_name\r") ||
           heading.ends_with(",call_site,full_name,arguments,operator,operator_id\r") ||
           heading.ends_with(",host_blocked_ns,peak_memory_bytes,passes,source,timing,gpu_name,error");
}

bool isPng(std::string_view head)
{
    // 0.1.0 did not sign its pictures. They are told by all that follows their size: 8-bit RGB, then
    // 96 dpi and no other chunk before the pixels.
    const bool isUnsigned = after(head, "IHDR").substr(0, 13).ends_with("\x08\x02\0\0\0"sv) &&
                            before(head, "IDAT").size() == 58 &&
                            after(head, "pHYs").starts_with("\0\0\x0E\xC4\0\0\x0E\xC4\x01"sv);
    return head.starts_with("\x89PNG") &&
           (isUnsigned || contains(before(head, "IDAT"), "tEXtSoftware\0Streamscope"sv));
}

/// Only the outermost element or the first object counts: a user's figure or paper may hold a picture of
/// ours.
bool isSvg(std::string_view head)
{
    return head.starts_with("<?xml") &&
           after(after(head, "<svg"), ">")
               .starts_with("\n<title>CUDA stream timeline</title>\n<desc>Drawn by Streamscope</desc>");
}

bool isPdf(std::string_view head)
{
    return head.starts_with("%PDF") &&
           contains(before(head, "endobj"), "/Creator (\xFE\xFF\0S\0t\0r\0e\0a\0m\0s\0c\0o\0p\0e)"sv);
}

} // namespace

OutputKind outputKindOf(std::string_view head)
{
    if (head.starts_with(nativeMagic))
        return OutputKind::Recording;
    if (head.starts_with("{\n  \"schemaVersion\": ") && contains(head, "\n  \"streamscope\": {\n"))
        return OutputKind::ChromeTrace;
    if (head.starts_with("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                         "style-src 'unsafe-inline'; img-src data:; font-src data:\">\n"))
        return OutputKind::Report;
    if (isPng(head) || isSvg(head) || isPdf(head) ||
        (head.starts_with("GIF89a") && contains(head.substr(0, 40), "Drawn by Streamscope")))
        return OutputKind::Picture;
    if (head.starts_with(markdownSignature))
        return OutputKind::Comparison;
    if (head.starts_with("// \"") && before(head, "\n").ends_with(" Written by Streamscope."))
        return OutputKind::Source;
    if ((head.starts_with("## What blocks\n") && contains(head, "| Blocks the host | Waits for other")) ||
        (head.starts_with("{\n  \"source\": ") && contains(head, "\"holds_up_other_streams\": ")))
        return OutputKind::Survey;
    if (head.starts_with("# A device profile for Streamscope's model"))
        return OutputKind::Profile;
    // As the window saves one: with every knob, and nothing that only a person adds.
    if (head.starts_with("version = ") && contains(head, "\n\n[knobs]\nstreams = ") &&
        contains(head, "\nlaunch_blocking = ") && contains(head, "\nmodule_loading = ") &&
        !contains(head, "\n#") && !contains(head, "\ntext = ") && !contains(head, "\n[[variants]]"))
        return OutputKind::Workload;
    if (isTable(head))
        return OutputKind::Table;
    return OutputKind::Foreign;
}

} // namespace streamscope
