#pragma once

#include "formats/native/chunk_place.h"
#include "formats/native/chunks.h"

#include <map>
#include <unordered_set>

namespace streamscope {

/// Passes a stream's chunks on once each and in their order, and counts what is missing between them.
/// From a gap on, a file's chunks are held until it is filled or their trace is over. A pipe's never are.
class ChunkOrder {
public:
    class Listener {
    public:
        virtual ~Listener() = default;

        virtual void readChunk(std::string_view records, bool hasPlace) = 0;
        /// Called for all the held chunks before any is read: a later one may define what a lost one did.
        virtual void readDefinitions(const std::vector<std::string_view>& chunks) = 0;
        virtual void lose(std::string_view reason, std::uint64_t count) = 0;
        virtual void warn(std::string_view message) = 0;
        /// No more of the open trace will come, if one is open.
        virtual void closeTrace() = 0;
        /// Whether the latest trace's End has been read.
        virtual bool hasEnded() const = 0;
    };

    /// The reason for damage whose extent nothing tells. It counts as one record.
    static constexpr std::string_view uncounted =
        "the file is damaged, and there is no telling how many more";

    ChunkOrder(Listener& listener, Medium medium) : m_listener(listener), m_medium(medium) {}

    void addChunk(std::string_view records);
    void addDamage(std::string_view skipped);
    /// No more of the latest trace will come. The listener is left to close it.
    void finishTrace();

private:
    struct Held {
        ChunkPlace place;
        std::string records;
    };

    void addPlaced(const ChunkPlace& place, std::string_view records);
    void addUnplaced(std::string_view records);
    void pass(const ChunkPlace& place, std::string_view records);
    void releaseHeld();
    bool repeatsEarlierChunk(std::string_view records);

    Listener& m_listener;
    Medium m_medium;
    std::optional<ChunkPlace> m_expected; ///< None outside a trace whose chunks have places.
    std::map<std::uint64_t, Held> m_held;
    bool m_followsDamage = false;
    std::unordered_set<std::size_t> m_unplacedHashes;
};

} // namespace streamscope
