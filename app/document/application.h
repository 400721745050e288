#pragma once

#include <QApplication>

#include <array>
#include <string>

namespace streamscope {

/// A QApplication that sees none of the command line, which is ours to parse.
class Application {
public:
    /// `platform` names one of Qt's, such as "offscreen". Empty: the desktop's.
    explicit Application(std::string platform = {})
        : m_words{"streamscope", "-platform", std::move(platform)}, m_count(m_words.back().empty() ? 1 : 3)
    {
    }

private:
    // Qt keeps references to these.
    std::array<std::string, 3> m_words;
    std::array<char*, 4> m_arguments{m_words[0].data(), m_words[1].data(), m_words[2].data(), nullptr};
    int m_count;
    QApplication m_application{m_count, m_arguments.data()};
};

} // namespace streamscope
