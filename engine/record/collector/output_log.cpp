#include "record/collector/output_log.h"

#include "protocol/cache_folder.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace streamscope {

namespace fs = std::filesystem;

fs::path OutputLog::pathFor(const fs::path& program, ProcessId process)
{
    return cacheFolder() / fmt::format("{}-{}.log", program.stem().string(), static_cast<int>(process));
}

void OutputLog::write(std::string_view text)
{
    std::error_code ignored;
    if (m_size >= largest) {
        fs::rename(m_path, m_path.string() + ".old", ignored);
        m_file.close();
        m_size = {};
    }
    if (!m_file && !text.empty()) {
        fs::create_directories(m_path.parent_path(), ignored);
        m_file = Descriptor{::open(m_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    }
    if (m_file.write(text))
        m_size += bytesOf(text.size());
}

} // namespace streamscope
