#pragma once

#include "base/descriptor.h"

// How a program's processes reach the collector: a Unix socket with a random name in the abstract namespace.
// It is no network port and leaves no file, and unlike a descriptor it reaches children that close all
// theirs.
namespace streamscope {

class LocalListener {
public:
    /// Throws Error.
    LocalListener();

    const std::string& name() const { return m_name; }
    int descriptor() const { return m_socket.number(); }
    /// Closed if nobody is waiting, or if the caller is another user's process.
    Descriptor accept() const;
    /// Later callers are refused.
    void close() { m_socket.close(); }

private:
    std::string m_name;
    Descriptor m_socket;
};

/// The other end reads the end of its input, and can still write.
void finishSending(const Descriptor& socket);

/// Never waits. Closed on failure.
Descriptor connectLocally(std::string_view name);

} // namespace streamscope
