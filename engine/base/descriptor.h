#pragma once

#include "base/units.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace streamscope {

/// Owns a POSIX file descriptor. Those made here close on exec.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : m_number(number) {}
    Descriptor(Descriptor&& other) noexcept : m_number(std::exchange(other.m_number, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept;
    ~Descriptor() { close(); }

    int number() const { return m_number; }
    explicit operator bool() const { return m_number >= 0; }
    void close();

    /// Waits for some bytes. Empty at the end, or after a failure.
    std::string read() const;
    /// Waits until all is written. False after a failure, which leaves its cause in errno.
    bool write(std::string_view bytes) const;
    /// For sockets: takes from `bytes` what fits now, without SIGPIPE. False once nobody listens.
    bool sendSome(std::string& bytes) const;
    /// The same for any descriptor after makeNonBlocking(). SIGPIPE is the caller's to block.
    bool writeSome(std::string& bytes) const;
    void makeNonBlocking() const;

private:
    int m_number = -1;
};

struct Channel {
    Descriptor reading;
    Descriptor writing;
};

/// Both throw Error.
Channel makePipe();
Channel makeSocketPair();

/// A descriptor to wait on, and what the wait found. One that is closed is never ready.
struct Watch {
    int descriptor = -1;
    bool forWriting = false;
    bool ready = false;
};

/// Returns when any is ready, a signal arrives or the time is up.
void waitFor(std::span<Watch> watches, Duration timeout);

/// Lets any thread, or a signal handler, end another thread's waitFor().
class Doorbell {
public:
    Doorbell();
    void ring() const;
    void clear() const;
    int descriptor() const { return m_counter.number(); }

private:
    Descriptor m_counter;
};

} // namespace streamscope
