#pragma once

#include <fmt/format.h>

#include <string>

namespace streamscope::source {

/// Source text that indents itself.
class Listing {
public:
    template <typename... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments)
    {
        m_text +=
            std::string(m_depth * 4, ' ') + fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
    }

    /// Starts a paragraph, with `text` as it is if there is any.
    void paragraph(std::string_view text = {})
    {
        if (!m_text.empty() && !m_text.ends_with("\n\n") && !m_text.ends_with("{\n"))
            m_text += '\n';
        m_text += text.starts_with('\n') ? text.substr(1) : text;
    }

    /// `head { body }`, or the body alone under an empty head.
    void block(std::string_view head, auto body)
    {
        if (head.empty()) {
            body();
            return;
        }
        line("{} {{", head);
        ++m_depth;
        body();
        --m_depth;
        line("}}");
    }

    const std::string& text() const { return m_text; }

private:
    std::string m_text;
    std::size_t m_depth = 0;
};

} // namespace streamscope::source
