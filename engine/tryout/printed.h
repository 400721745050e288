#pragma once

#include "base/enum_names.h"

#include <span>
#include <string>
#include <vector>

// What a program prints, and whether a swap has changed that.
namespace streamscope {

/// One stream of one run. Of a long one it keeps the two ends, and a digest of it all.
class Printed {
public:
    static constexpr std::size_t keptAtEachEnd = std::size_t{1} << 19U;

    void add(std::string_view text);
    /// Those that are kept whole, each as a terminal leaves it: a progress bar's last state.
    std::vector<std::string_view> lines() const;
    /// The last that is not blank, for a message. May be empty.
    std::string lastLine() const;
    bool isSameAs(const Printed& other) const { return m_size == other.m_size && m_digest == other.m_digest; }
    bool isWhole() const { return m_size == m_text.size(); }

private:
    std::string m_text;
    std::uint64_t m_size = 0;
    std::uint64_t m_digest = 0;
};

enum class Sameness : std::uint8_t {
    Same,    ///< To the byte, in every run.
    Varies,  ///< Only in timings, in the order of its lines, or where the unchanged program's runs vary too.
    Differs, ///< In something else.
};
constexpr auto namesOf(Sameness)
{
    return nameList("same", "varies", "differs");
}

struct OutputMatch {
    Sameness sameness = Sameness::Same;
    /// The first line that differs, as written and under the swap. Either may be empty.
    std::string before;
    std::string after;
};

/// `written` are runs of the unchanged program, at least one. Runs that were ended early (`areCut`) are
/// compared as far as they all got.
OutputMatch matchOutput(std::span<const Printed> written, std::span<const Printed> swapped,
                        bool areCut = false);

} // namespace streamscope
