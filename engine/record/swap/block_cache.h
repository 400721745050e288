#pragma once

#include "base/units.h"

#include <array>
#include <limits>
#include <map>
#include <optional>
#include <vector>

namespace streamscope {

/// A block serves only requests of its own kind. A larger one would show in pointer queries and bounds
/// checks.
struct BlockKind {
    Bytes size;
    std::uint64_t flags = 0;

    friend auto operator<=>(const BlockKind&, const BlockKind&) = default;
};

/// On spare blocks. Kinds that were asked for only once have their own, so that they cannot crowd out the
/// rest.
struct CacheLimits {
    Bytes repeated{std::numeric_limits<std::int64_t>::max()};
    Bytes once{std::numeric_limits<std::int64_t>::max()};
    std::size_t blocks = 4096; ///< Of each of the two.
};

/// Freed blocks that wait to be used again. It knows nothing of CUDA: the caller says whether work may still
/// touch a block, and frees those that come back. For one thread at a time.
template <typename Block>
class BlockCache {
public:
    explicit BlockCache(CacheLimits limits = {}) : m_limits(limits) {}

    /// The block of that kind that was freed first, if `isIdle(block)`. Later ones are not asked about, since
    /// they wait for at least the same work. Others may use the cache during `isIdle`.
    std::optional<Block> take(BlockKind kind, auto isIdle)
    {
        noteRequest(kind);
        const auto oldest = m_spare.lower_bound({kind, 0});
        if (oldest == m_spare.end() || oldest->first.first != kind)
            return std::nullopt;
        auto node = extract(oldest);
        if (isIdle(node.mapped().block))
            return std::move(node.mapped().block);
        insert(node.key(), std::move(node.mapped()));
        return std::nullopt;
    }

    bool admits(BlockKind kind) const { return kind.size <= limitOf(repeats(kind)); }

    /// Returns the blocks that must go to keep the limits. Freeing waits, so many go at once.
    [[nodiscard]] std::vector<Block> keep(BlockKind kind, Block block)
    {
        const bool isRepeated = repeats(kind);
        insert({kind, ++m_lastAge}, {std::move(block), isRepeated});
        Shelf& shelf = m_shelves.at(isRepeated);
        const auto exceeds = [&](std::int64_t parts) {
            return shelf.size.count() > limitOf(isRepeated).count() / parts ||
                   shelf.byAge.size() > m_limits.blocks / parts;
        };
        std::vector<Block> evicted;
        for (const bool isFull = exceeds(1); isFull && exceeds(shelf.byAge.size() > 1 ? 2 : 1);) {
            const auto [age, oldest] = *shelf.byAge.begin();
            evicted.push_back(std::move(extract(m_spare.find({oldest, age})).mapped().block));
        }
        return evicted;
    }

    /// Returns whether it was there.
    bool remove(BlockKind kind, const Block& block)
    {
        const auto end = m_spare.upper_bound({kind, m_lastAge});
        const auto found = std::find_if(m_spare.lower_bound({kind, 0}), end,
                                        [&](const auto& entry) { return entry.second.block == block; });
        return found != end && !extract(found).empty();
    }

    [[nodiscard]] std::vector<Block> takeAll()
    {
        std::vector<Block> all;
        all.reserve(m_spare.size());
        while (!m_spare.empty())
            all.push_back(std::move(extract(m_spare.begin()).mapped().block));
        return all;
    }

    Bytes spareSize() const { return m_shelves[0].size + m_shelves[1].size; }
    std::size_t spareCount() const { return m_spare.size(); }

private:
    using Age = std::uint64_t;
    using Key = std::pair<BlockKind, Age>;
    struct Spare {
        Block block;
        bool isRepeated = false;
    };
    using Spares = std::map<Key, Spare>;
    struct Shelf {
        std::map<Age, BlockKind> byAge;
        Bytes size;
    };

    Bytes limitOf(bool isRepeated) const { return isRepeated ? m_limits.repeated : m_limits.once; }

    bool repeats(BlockKind kind) const
    {
        const auto known = m_repeats.find(kind);
        return known != m_repeats.end() && known->second;
    }

    void noteRequest(BlockKind kind)
    {
        if (m_repeats.size() >= 4 * m_limits.blocks)
            m_repeats.clear();
        const auto [entry, isNew] = m_repeats.try_emplace(kind);
        entry->second = !isNew;
    }

    void insert(Key key, Spare spare)
    {
        Shelf& shelf = m_shelves.at(spare.isRepeated);
        m_spare.emplace(key, std::move(spare));
        shelf.byAge.emplace(key.second, key.first);
        shelf.size += key.first.size;
    }

    typename Spares::node_type extract(typename Spares::iterator entry)
    {
        Shelf& shelf = m_shelves.at(entry->second.isRepeated);
        shelf.byAge.erase(entry->first.second);
        shelf.size += -entry->first.first.size;
        return m_spare.extract(entry);
    }

    CacheLimits m_limits;
    Spares m_spare;
    std::array<Shelf, 2> m_shelves;
    std::map<BlockKind, bool> m_repeats;
    Age m_lastAge = 0;
};

} // namespace streamscope
