#include "trace/labels.h"

#include <cxxabi.h>
#include <gmock/gmock.h>

namespace streamscope {
namespace {

std::string backReference(int index)
{
    constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return fmt::format("S{}{}_", digits[index / 36], digits[index % 36]);
}

/// Types that are each A<the one before, the one before>. `first` is the place of the one before them.
std::string doublings(int count, std::string_view a = "S_", int first = 0)
{
    std::string types;
    for (int index = first; index < first + count; ++index)
        types += fmt::format("{0}I{1}{1}E", a, backReference(index));
    return types;
}

std::string byTheLibrary(const std::string& symbol)
{
    const std::unique_ptr<char, decltype(&std::free)> name{
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free};
    return name ? name.get() : "";
}

TEST(Demangling, LongNamesComeOutWhole)
{
    for (const std::string& symbol : std::vector<std::string>{
             "_ZN5flash16flash_fwd_kernelI23Flash_fwd_kernel_traitsILi128ELi128ELi64ELi4ELb0ELb0EN7cutlass10"
             "bfloat16_tE19Flash_kernel_traitsILi128ELi128ELi64ELi4ES3_EELb0ELb0ELb0ELb0ELb0ELb1ELb0ELb0EEEv"
             "NS_16Flash_fwd_paramsE",
             "_ZN3cub17CUB_300001_SM_9006detail9transform16transform_kernelINS2_10policy_hubILb1EN4cuda3std"
             "3__45tupleIJPjEEEE10policy1000ElN11streamscope13SlowIncrementES9_JS9_EEEvT0_iT1_T2_DpNS2_10"
             "kernel_argIT3_EE",
             "_Z1fIJEEvDpT_", "_Z1f1AIiiE" + doublings(10)})
        EXPECT_EQ(demangled(symbol), byTheLibrary(symbol));
    EXPECT_GT(demangled("_Z1f1AIiiE" + doublings(10)).size(), 30'000U);
}

TEST(Demangling, ANameThatDoublesStaysMangled)
{
    for (const int count : {12, 70}) {
        const std::string symbol = "_Z1f1AIiiE" + doublings(count);
        ASSERT_TRUE(demangled(symbol) == symbol) << count;
    }
}

TEST(Demangling, SoDoesOneThatDoublesTheSearchForAPack)
{
    const auto expansionOf = [](int count) { return "_Z1fDp1BI1AIiiE" + doublings(count, "S0_", 1) + "E"; };
    EXPECT_THAT(demangled(expansionOf(1)), testing::HasSubstr("A<A<int, int>, A<int, int> >"));
    for (const int count : {12, 70})
        ASSERT_TRUE(demangled(expansionOf(count)) == expansionOf(count)) << count;
}

} // namespace
} // namespace streamscope
