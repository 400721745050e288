#pragma once

#include "base/text.h"

#include <array>
#include <span>
#include <vector>

namespace streamscope {

/// What a program is written in.
enum class Library : std::uint8_t { Unknown, CudaRuntime, PyTorch, Jax, CuPy };

/// Whole statements, on lines of up to 85 characters. Each is safe as written, or states its condition in a
/// comment.
struct SnippetTexts {
    std::string_view cuda;
    std::string_view pyTorch;
    std::string_view jax;
    std::string_view cuPy;
    std::string_view shell; ///< It suits any program.
};

/// The code for one piece of advice. Each is a constant at namespace scope, and enters itself in
/// allSnippets(), so that no finding prints code that the tests have not compiled or run.
class Snippet {
public:
    Snippet(std::string_view name, SnippetTexts texts) : m_name(name), m_texts(texts)
    {
        all().push_back(this);
    }
    Snippet(const Snippet&) = delete;

    std::string_view name() const { return m_name; }
    const SnippetTexts& texts() const { return m_texts; }
    /// Empty where there is none.
    std::string_view textFor(Library library) const
    {
        return trimmed(
            std::array{m_texts.shell, m_texts.cuda, m_texts.pyTorch, m_texts.jax,
                       m_texts.cuPy}[m_texts.shell.empty() ? static_cast<std::size_t>(library) : 0]);
    }

private:
    friend std::span<const Snippet* const> allSnippets();
    static std::vector<const Snippet*>& all()
    {
        static std::vector<const Snippet*> snippets;
        return snippets;
    }

    std::string_view m_name;
    SnippetTexts m_texts;
};

std::span<const Snippet* const> allSnippets();

} // namespace streamscope
