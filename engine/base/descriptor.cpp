#include "base/descriptor.h"

#include "base/errors.h"
#include "base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <limits>
#include <vector>

namespace streamscope {
namespace {

bool dropWritten(std::string& bytes, ssize_t count)
{
    if (count < 0)
        return errno == EAGAIN || errno == EINTR;
    bytes.erase(0, static_cast<std::size_t>(count));
    return true;
}

} // namespace

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept
{
    if (this != &other) {
        close();
        m_number = std::exchange(other.m_number, -1);
    }
    return *this;
}

void Descriptor::close()
{
    if (m_number >= 0)
        ::close(std::exchange(m_number, -1));
}

std::string Descriptor::read() const
{
    std::array<char, 65536> buffer;
    while (true) {
        const ssize_t count = ::read(m_number, buffer.data(), buffer.size());
        if (count >= 0)
            return {buffer.data(), static_cast<std::size_t>(count)};
        if (errno == EAGAIN) {
            std::array watches{Watch{m_number}};
            waitFor(watches, std::chrono::seconds{1});
        } else if (errno != EINTR) {
            return {};
        }
    }
}

bool Descriptor::write(std::string_view bytes) const
{
    while (!bytes.empty()) {
        const ssize_t count = ::write(m_number, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) { // Whoever shares the descriptor has made it non-blocking.
            std::array watches{Watch{m_number, true}};
            waitFor(watches, std::chrono::seconds{1});
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool Descriptor::sendSome(std::string& bytes) const
{
    return dropWritten(bytes, ::send(m_number, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

bool Descriptor::writeSome(std::string& bytes) const
{
    return dropWritten(bytes, ::write(m_number, bytes.data(), bytes.size()));
}

void Descriptor::makeNonBlocking() const
{
    ::fcntl(m_number, F_SETFL, ::fcntl(m_number, F_GETFL) | O_NONBLOCK);
}

Channel makePipe()
{
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw Error("cannot make a pipe: " + lastSystemError());
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

Channel makeSocketPair()
{
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot make a socket pair: " + lastSystemError());
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

void waitFor(std::span<Watch> watches, Duration timeout)
{
    std::vector<pollfd> entries;
    for (const Watch& watch : watches)
        entries.push_back({watch.descriptor, static_cast<short>(watch.forWriting ? POLLOUT : POLLIN), 0});
    constexpr Duration longest = std::chrono::milliseconds{std::numeric_limits<int>::max()};
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(std::clamp(timeout, {}, longest));
    const bool any = ::poll(entries.data(), entries.size(), static_cast<int>(milliseconds.count())) > 0;
    for (std::size_t index = 0; index < watches.size(); ++index)
        watches[index].ready = any && entries[index].revents != 0;
}

Doorbell::Doorbell() : m_counter(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))
{
    if (!m_counter)
        throw Error("cannot make an event descriptor: " + lastSystemError());
}

void Doorbell::ring() const
{
    ::eventfd_write(m_counter.number(), 1);
}

void Doorbell::clear() const
{
    eventfd_t rings = 0;
    ::eventfd_read(m_counter.number(), &rings);
}

} // namespace streamscope
