#include "protocol/local_socket.h"

#include "base/errors.h"
#include "base/files.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <random>

namespace streamscope {
namespace {

Descriptor makeSocket()
{
    return Descriptor{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
}

bool reach(auto call, const Descriptor& socket, std::string_view name)
{
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    return call(socket.number(), reinterpret_cast<const sockaddr*>(&address),
                static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0;
}

std::string randomName()
{
    std::random_device random;
    return fmt::format("streamscope-{:08x}{:08x}", random(), random());
}

} // namespace

LocalListener::LocalListener() : m_name(randomName()), m_socket(makeSocket())
{
    if (!m_socket || !reach(::bind, m_socket, m_name) || ::listen(m_socket.number(), SOMAXCONN) != 0)
        throw Error("cannot make a socket for the recorder: " + lastSystemError());
}

Descriptor LocalListener::accept() const
{
    Descriptor connection{::accept4(m_socket.number(), nullptr, nullptr, SOCK_CLOEXEC)};
    ucred peer{};
    socklen_t size = sizeof peer;
    if (connection && (::getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
                       peer.uid != ::geteuid()))
        connection.close();
    return connection;
}

void finishSending(const Descriptor& socket)
{
    ::shutdown(socket.number(), SHUT_WR);
}

Descriptor connectLocally(std::string_view name)
{
    Descriptor socket = makeSocket();
    if (socket && !reach(::connect, socket, name))
        socket.close();
    return socket;
}

} // namespace streamscope
