#include "tryout/repeated_input.h"

#include "base/errors.h"
#include "base/files.h"
#include "protocol/signals.h"

#include <fcntl.h>
#include <unistd.h>

namespace streamscope {
namespace {

/// False if asked to stop first.
bool await(Watch watch, const std::stop_token& stop)
{
    while (!watch.ready && !stop.stop_requested())
        waitFor({&watch, 1}, std::chrono::milliseconds{20});
    return !stop.stop_requested();
}

} // namespace

RepeatedInput::RepeatedInput(int source, const std::filesystem::path& spool)
    : m_source(source), m_spool(::open(spool.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600))
{
    if (!m_spool)
        throw InputError("cannot keep the program's input: " + lastSystemError());
}

Descriptor RepeatedInput::fromStart()
{
    finish();
    Channel pipe = makePipe();
    pipe.writing.makeNonBlocking();
    ::lseek(m_spool.number(), 0, SEEK_SET);
    m_feeder = std::jthread{[this, writing = std::move(pipe.writing)](const std::stop_token& stop) mutable {
        blockSignals(std::array{SIGPIPE, SIGXFSZ});
        feed(writing, stop);
        writing.close();
    }};
    return std::move(pipe.reading);
}

void RepeatedInput::finish()
{
    m_feeder = {};
    if (!m_fault.empty())
        throw InputError("cannot keep the program's input for its next run: " + m_fault);
}

void RepeatedInput::feed(const Descriptor& pipe, const std::stop_token& stop)
{
    for (std::string bytes; await({pipe.number(), true}, stop);) {
        if (bytes.empty())
            bytes = m_spool.read();
        if (bytes.empty())
            bytes = readSource(stop);
        if (bytes.empty() || !pipe.writeSome(bytes))
            return;
    }
}

std::string RepeatedInput::readSource(const std::stop_token& stop)
{
    if (m_hasEnded || !await({m_source}, stop))
        return {};
    std::string bytes = Descriptor{::fcntl(m_source, F_DUPFD_CLOEXEC, 0)}.read();
    m_hasEnded = bytes.empty();
    if (!m_spool.write(bytes)) {
        m_fault = lastSystemError();
        m_hasEnded = true;
    }
    return bytes;
}

} // namespace streamscope
