#include "record/swap/block_cache.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace streamscope {
namespace {

constexpr auto idle = [](int /*block*/) { return true; };

/// A program whose streams run behind it, each at its own pace, on a cache that is told only of fences.
class ModelProgram {
public:
    static constexpr CacheLimits limits{.repeated = Bytes{400}, .once = Bytes{150}, .blocks = 12};

    explicit ModelProgram(unsigned seed) : m_random(seed) {}

    void step()
    {
        const std::size_t stream = m_random() % m_issued.size();
        const auto choice = m_random() % 100;
        if (choice < 30 || m_inUse.empty())
            allocate();
        else if (choice < 50)
            m_blocks.at(anyInUse()).lastUse.at(stream) = ++m_issued.at(stream);
        else if (choice < 80)
            free(anyInUse());
        else if (choice < 98 || m_random() % 10 != 0)
            m_ended.at(stream) += m_random() % (m_issued.at(stream) - m_ended.at(stream) + 1);
        else if (choice < 99 && !m_spare.empty())
            removeOne();
        else
            release(m_cache.takeAll());

        Bytes spare;
        for (const int block : m_spare)
            spare += m_blocks.at(block).kind.size;
        ASSERT_EQ(m_cache.spareSize(), spare);
        ASSERT_EQ(m_cache.spareCount(), m_spare.size());
        ASSERT_LE(spare, limits.repeated + limits.once);
        ASSERT_LE(m_spare.size(), 2 * limits.blocks);
    }

    int reused = 0;
    int heldBack = 0;

private:
    /// For each stream, a count of its work.
    using Progress = std::array<std::uint64_t, 3>;
    struct ModelBlock {
        BlockKind kind;
        Progress lastUse{};
        Progress fence{};
    };

    bool hasPassed(const Progress& point) const
    {
        return std::ranges::equal(point, m_ended, std::less_equal{});
    }
    int anyInUse() { return *std::next(m_inUse.begin(), static_cast<long>(m_random() % m_inUse.size())); }

    void allocate()
    {
        const std::size_t size = m_random() % 4 == 0 ? 1 + m_random() % 500 : 20 * (1 + m_random() % 3);
        const BlockKind kind{bytesOf(size), m_random() % 2};
        const auto isOfKind = [&](int block) { return m_blocks.at(block).kind == kind; };
        const auto isIdle = [this](int block) { return hasPassed(m_blocks.at(block).fence); };
        const bool hasIdle =
            std::ranges::any_of(m_spare, [&](int block) { return isOfKind(block) && isIdle(block); });
        const std::optional<int> taken = m_cache.take(kind, isIdle);
        ASSERT_EQ(taken.has_value(), hasIdle);
        if (!taken) {
            heldBack += std::ranges::any_of(m_spare, isOfKind) ? 1 : 0;
            m_inUse.insert(static_cast<int>(m_blocks.size()));
            m_blocks.push_back({kind});
            return;
        }
        ASSERT_TRUE(isOfKind(*taken));
        ASSERT_TRUE(hasPassed(m_blocks.at(*taken).lastUse)) << "work may still touch it";
        ASSERT_EQ(m_spare.erase(*taken), 1);
        m_inUse.insert(*taken);
        ++reused;
    }

    void free(int block)
    {
        m_inUse.erase(block);
        m_spare.insert(block);
        m_blocks.at(block).fence = m_issued;
        const bool isAdmitted = m_cache.admits(m_blocks.at(block).kind);
        release(m_cache.keep(m_blocks.at(block).kind, block));
        ASSERT_EQ(m_spare.contains(block), isAdmitted);
    }

    void removeOne()
    {
        const int block = m_spare.extract(m_spare.begin()).value();
        ASSERT_TRUE(m_cache.remove(m_blocks.at(block).kind, block));
        ASSERT_FALSE(m_cache.remove(m_blocks.at(block).kind, block));
    }

    void release(const std::vector<int>& blocks)
    {
        for (const int block : blocks)
            ASSERT_EQ(m_spare.erase(block), 1);
    }

    std::mt19937 m_random;
    BlockCache<int> m_cache{limits};
    std::vector<ModelBlock> m_blocks;
    std::set<int> m_inUse;
    std::set<int> m_spare;
    Progress m_issued{};
    Progress m_ended{};
};

TEST(BlockCache, ReusesExactlyTheBlocksThatNoWorkCanTouchAndLosesNone)
{
    for (unsigned seed = 0; seed < 30; ++seed) {
        SCOPED_TRACE(seed);
        ModelProgram program{seed};
        for (int step = 0; step < 2000; ++step)
            ASSERT_NO_FATAL_FAILURE(program.step());
        EXPECT_GT(program.reused, 20);
        EXPECT_GT(program.heldBack, 10);
    }
}

TEST(BlockCache, SizesThatNeverRepeatStaySmallAndLeaveTheOthersAlone)
{
    BlockCache<int> cache{{.repeated = gibibyte, .once = mebibyte}};
    const BlockKind steady{mebibyte * 8};
    EXPECT_FALSE(cache.take(steady, idle));
    EXPECT_FALSE(cache.admits(steady));
    EXPECT_FALSE(cache.take(steady, idle));
    EXPECT_THAT(cache.keep(steady, -1), testing::IsEmpty());
    int evictions = 0;
    for (int index = 0; index < 20'000; ++index) {
        const BlockKind kind{kibibyte + Bytes{index}};
        ASSERT_FALSE(cache.take(kind, idle));
        evictions += cache.keep(kind, index).empty() ? 0 : 1;
        ASSERT_LE(cache.spareSize(), steady.size + mebibyte);
    }
    EXPECT_LT(evictions, 1000) << "each makes the program wait";
    EXPECT_EQ(cache.take(steady, idle), -1);
}

} // namespace
} // namespace streamscope
