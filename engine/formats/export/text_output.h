#pragma once

#include "base/files.h"
#include "formats/trace_file.h"

#include <fmt/format.h>

namespace streamscope {

/// Text of any length on its way to a file. As with OutputFile, a failure leaves an earlier file as it was.
class TextOutput {
public:
    /// `steps` is how often step() will be called.
    TextOutput(const std::filesystem::path& path, const LoadControl& control, std::size_t steps)
        : m_file(path), m_control(control), m_steps(static_cast<double>(std::max<std::size_t>(steps, 1)))
    {
    }

    void write(std::string_view text) { m_buffer.append(text); }
    template <typename... Values>
    void print(fmt::format_string<Values...> format, Values&&... values)
    {
        fmt::format_to(fmt::appender{m_buffer}, format, std::forward<Values>(values)...);
    }

    /// Now and then writes what has gathered, reports progress, and throws Cancelled on request.
    void step()
    {
        ++m_done;
        if (m_buffer.size() >= (kibibyte * 256).size())
            flush();
    }

    void commit()
    {
        flush();
        m_file.commit();
    }

private:
    void flush()
    {
        m_control.reach(static_cast<double>(m_done) / m_steps);
        m_file.write({m_buffer.data(), m_buffer.size()});
        m_buffer.clear();
    }

    OutputFile m_file;
    const LoadControl& m_control;
    fmt::memory_buffer m_buffer;
    double m_steps;
    std::size_t m_done = 0;
};

} // namespace streamscope
