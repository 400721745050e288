#include "trace/labels.h"

#include <pthread.h>

#include <array>
#include <csetjmp>
#include <ctime>
#include <memory>

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): libsupc++'s own name.
extern "C" int __gcclibcxx_demangle_callback(const char* symbol,
                                             void (*take)(const char*, std::size_t, void*), void* context);

// A symbol refers back to its own parts, so each ten bytes of it can double the name and the work.
namespace streamscope {
namespace {

using namespace std::chrono_literals;

/// The demangler's own limit, for the sake of its stack.
constexpr Bytes longestSymbol = kibibyte;
/// Both are over ten times what the longest names of Thrust, CUTLASS and LLVM need.
constexpr Bytes longestName = kibibyte * 64;
constexpr Duration longestWork = 20ms;

/// Takes no memory or lock as it runs, so it may be left at any point.
class Demangling {
public:
    explicit Demangling(const char* symbol) : m_symbol(symbol) {}

    void run()
    {
        if (setjmp(m_wayOut) == 0) // NOLINT(modernize-avoid-setjmp-longjmp): the caller of take() is C.
            m_isWhole = __gcclibcxx_demangle_callback(m_symbol, take, this) == 0;
    }

    std::string name() const { return m_isWhole ? std::string{m_name.data(), m_length} : m_symbol; }

private:
    static void take(const char* piece, std::size_t length, void* context)
    {
        Demangling& self = *static_cast<Demangling*>(context);
        if (length > self.m_name.size() - self.m_length)
            std::longjmp(self.m_wayOut, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
        std::copy_n(piece, length, self.m_name.data() + self.m_length);
        self.m_length += length;
    }

    const char* m_symbol;
    std::array<char, longestName.size()> m_name;
    std::size_t m_length = 0;
    bool m_isWhole = false;
    std::jmp_buf m_wayOut;
};

/// Over a parameter pack the demangler can work for years and write nothing, so no length would stop it.
bool mayHoldPack(std::string_view symbol)
{
    return std::ranges::any_of(nameList("J", "Dp", "sp", "sZ"),
                               [symbol](std::string_view code) { return contains(symbol, code); });
}

/// Its own time, so that a busy machine changes no name.
Duration workDoneBy(pthread_t thread)
{
    clockid_t clock{};
    timespec time{};
    if (::pthread_getcpuclockid(thread, &clock) == 0)
        ::clock_gettime(clock, &time);
    return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

void runUnderWatch(Demangling& demangling)
{
    const auto body = [](void* context) -> void* {
        // NOLINTNEXTLINE(concurrency-thread-canceltype-asynchronous): see Demangling.
        ::pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
        static_cast<Demangling*>(context)->run();
        ::pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, nullptr);
        return nullptr;
    };
    pthread_t thread{};
    if (::pthread_create(&thread, nullptr, body, &demangling) != 0)
        return;
    while (workDoneBy(thread) < longestWork) {
        const Duration soon = std::chrono::system_clock::now().time_since_epoch() + longestWork / 4;
        const timespec deadline{soon / 1s, (soon % 1s).count()};
        if (::pthread_timedjoin_np(thread, nullptr, &deadline) == 0)
            return;
    }
    ::pthread_cancel(thread);
    ::pthread_join(thread, nullptr);
}

} // namespace

std::string demangled(const std::string& symbol)
{
    if (!symbol.starts_with("_Z") || symbol.size() > longestSymbol.size())
        return symbol;
    const auto demangling = std::make_unique<Demangling>(symbol.c_str());
    if (mayHoldPack(symbol))
        runUnderWatch(*demangling);
    else
        demangling->run();
    return demangling->name();
}

} // namespace streamscope
