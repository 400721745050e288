#pragma once

#include <QApplication>

#include <array>
#include <string>

namespace streamscope {

/// A QApplication that sees none of the command line, which is ours to parse.
class Application {
    // Qt keeps references to these.
    std::string m_name = "streamscope";
    std::array<char*, 2> m_arguments{m_name.data(), nullptr};
    int m_count = 1;
    QApplication m_application{m_count, m_arguments.data()};
};

} // namespace streamscope
