#include "base/files.h"
#include "base/quantities.h"
#include "workload/knobs.h"
#include "workload/step_keys.h"
#include "workload/toml_text.h"
#include "workload/workload_file.h"
#include "workload/workload_size.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

namespace streamscope {
namespace {

constexpr auto fileKeys =
    nameList("version", "title", "text", "order", "cause", "slow", "cure", "knobs", "steps", "variants");
constexpr auto variantKeys = nameList("name", "summary", "knobs", "steps");

/// Values are text to the knobs, so that a file and `--set` are read alike.
std::string textOf(const toml::node& node)
{
    if (const auto* text = node.as_string())
        return text->get();
    if (const auto* integer = node.as_integer())
        return std::to_string(integer->get());
    if (const auto* number = node.as_floating_point())
        return fmt::format("{}", number->get());
    if (const auto* flag = node.as_boolean())
        return flag->get() ? "true" : "false";
    const auto* list = node.as_array();
    if (list == nullptr || list->empty())
        throw InputError("expected a number, a quoted text, or a list of them");
    std::vector<std::string> items;
    for (const toml::node& item : *list)
        items.push_back(textOf(item));
    return fmt::format("{}", fmt::join(items, ", "));
}

class Reader {
public:
    explicit Reader(const std::filesystem::path& name) : m_name(name) {}

    WorkloadFile read(std::string_view text) const
    {
        const toml::table root = parseToml(text, m_name);
        checkVersion(root);
        checkKeys(root, fileKeys);

        WorkloadFile file{.id = m_name.stem().string(),
                          .title = textAt(root, "title"),
                          .text = textAt(root, "text"),
                          .cause = textAt(root, "cause")};
        if (file.title.empty())
            file.title = file.id;
        if (const toml::node* order = findKey(root, "order"))
            file.order =
                at(*order, "order", [&] { return static_cast<int>(parseInteger(textOf(*order), 0, 9999)); });

        Workload base{.title = file.title, .origin = m_name.filename().string()};
        readKnobsAndSteps(root, base);
        const std::vector<const toml::table*> variants = tablesAt(root, "variants");
        checkSize(variants, base);
        std::set<std::string> names;
        for (const toml::table* table : variants)
            file.variants.push_back(readVariant(*table, root, base, names));
        if (file.variants.empty()) {
            const toml::node* knobs = findKey(root, "knobs");
            validateAt(knobs != nullptr ? *knobs : root, {}, base, tablesAt(root, "steps"));
            file.variants.push_back({.workload = base});
        }
        file.slow = variantNameAt(root, "slow", file);
        file.cure = variantNameAt(root, "cure", file);
        return file;
    }

private:
    [[noreturn]] void fail(const toml::source_region& place, std::string_view key,
                           std::string_view what) const
    {
        throw InputError(locatedMessage(m_name, place.begin.line, key, what));
    }

    /// Runs `action`, and puts the file and line of `node` in front of any InputError that it throws.
    template <typename Action>
    std::invoke_result_t<Action> at(const toml::node& node, std::string_view key, Action action) const
    {
        try {
            return action();
        } catch (const InputError& error) {
            fail(node.source(), key, error.what());
        }
    }

    /// A refusal gets the line of the step to blame, or else that of `whole`.
    void validateAt(const toml::node& whole, std::string_view key, const Workload& workload,
                    std::span<const toml::table* const> steps) const
    {
        try {
            validate(workload);
        } catch (const StepError& error) {
            fail(steps[error.step()]->source(), key, error.what());
        } catch (const InputError& error) {
            fail(whole.source(), key, error.what());
        }
    }

    void checkVersion(const toml::table& root) const
    {
        const toml::node* node = findKey(root, "version");
        if (node == nullptr)
            return;
        const std::int64_t version = at(*node, "version", [&] {
            return parseInteger(textOf(*node), 1, std::numeric_limits<int>::max());
        });
        if (version > workloadFormatVersion) {
            fail(node->source(), "version",
                 fmt::format("this is a version {} workload, and this Streamscope reads up to version {}; "
                             "use a newer Streamscope",
                             version, workloadFormatVersion));
        }
    }

    /// Before any variant is made, so that a refusal costs nothing.
    void checkSize(std::span<const toml::table* const> variants, const Workload& base) const
    {
        if (variants.size() > mostVariants)
            fail(variants[mostVariants]->source(), "variants",
                 fmt::format("there are {}, and a file can have {}", variants.size(), mostVariants));
        const Bytes whole = memoryOf(base);
        const Bytes withoutSteps = memoryOf({base.title, base.origin, base.knobs});
        Bytes copied;
        for (const toml::table* variant : variants) {
            copied += findKey(*variant, "steps") == nullptr ? whole : withoutSteps;
            if (copied > mostWorkloadMemory)
                fail(variant->source(), "variants",
                     fmt::format(
                         "each holds a copy of the file's title and {}, and with this one they take over {}; "
                         "split the file, or use a step's repeat",
                         counted(base.steps.size(), "step"), formatBytes(mostWorkloadMemory)));
        }
    }

    /// `Streams` and `streams` are two keys to TOML and one to this reader, so one would silently win.
    void refuseRepeatedKeys(const toml::table& table) const
    {
        std::set<std::string> keys;
        for (const auto& [name, node] : table) {
            if (!keys.insert(nameKey(name.str())).second)
                fail(name.source(), name.str(), "this key is given twice, in different spellings");
        }
    }

    void checkKeys(const toml::table& table, std::span<const std::string_view> known) const
    {
        refuseRepeatedKeys(table);
        for (const auto& [name, node] : table) {
            const auto isThis = [key = name.str()](std::string_view other) { return sameName(key, other); };
            if (std::ranges::any_of(known, isThis))
                continue;
            if (std::ranges::any_of(allKnobs(), isThis, &Knob::key))
                fail(name.source(), name.str(), "this is a knob, and belongs under knobs");
            fail(name.source(), {}, unknownName("key", name.str(), known));
        }
    }

    std::string textAt(const toml::table& table, std::string_view key) const
    {
        const toml::node* node = findKey(table, key);
        return node == nullptr ? "" : at(*node, key, [&] { return std::string{trimmed(textOf(*node))}; });
    }

    std::string variantNameAt(const toml::table& root, std::string_view key, const WorkloadFile& file) const
    {
        const toml::node* node = findKey(root, key);
        return node == nullptr ? "" : at(*node, key, [&] { return file.variant(textOf(*node)).name; });
    }

    std::vector<const toml::table*> tablesAt(const toml::table& table, std::string_view key) const
    {
        const toml::node* node = findKey(table, key);
        if (node == nullptr)
            return {};
        if (node->is_table())
            return {node->as_table()};
        if (!node->is_array_of_tables())
            fail(node->source(), key, fmt::format("expected tables, each headed [[{}]]", key));
        std::vector<const toml::table*> tables;
        for (const toml::node& item : *node->as_array())
            tables.push_back(item.as_table());
        return tables;
    }

    void readKnobsAndSteps(const toml::table& table, Workload& workload) const
    {
        std::set<const Knob*> given;
        for (const toml::table* knobs : tablesAt(table, "knobs")) {
            for (const auto& entry : *knobs) {
                const toml::node& node = entry.second;
                const Knob* knob = at(node, {}, [&] { return &knobNamed(entry.first.str()); });
                if (!given.insert(knob).second)
                    fail(node.source(), knob->key, "this knob is given twice");
                at(node, knob->key, [&] { knob->set(workload.knobs, textOf(node)); });
            }
        }
        const auto steps = tablesAt(table, "steps");
        if (!steps.empty())
            workload.steps.clear();
        for (const toml::table* step : steps)
            workload.steps.push_back(readStep(*step));
    }

    Step readStep(const toml::table& table) const
    {
        refuseRepeatedKeys(table);
        const toml::node* kind = findKey(table, "do");
        if (kind == nullptr)
            fail(table.source(), "do", "a step needs this key, as in do = \"kernel\"");
        Step step = at(*kind, "do", [&] { return defaultStep(parseEnum<StepKind>(textOf(*kind), "step")); });
        for (const auto& entry : table) {
            const std::string_view key = entry.first.str();
            const toml::node& node = entry.second;
            if (&node == kind)
                continue;
            const std::string value = at(node, key, [&] { return textOf(node); });
            at(node, {}, [&] { setStepKey(step, key, value); });
        }
        return step;
    }

    Variant readVariant(const toml::table& table, const toml::table& root, const Workload& base,
                        std::set<std::string>& names) const
    {
        checkKeys(table, variantKeys);
        const bool hasSteps = findKey(table, "steps") != nullptr;
        Variant variant{textAt(table, "name"), textAt(table, "summary"),
                        hasSteps ? Workload{base.title, base.origin, base.knobs} : base};
        if (variant.name.empty() || contains(variant.name, ":"))
            fail(table.source(), "name", "a variant needs a name, without a colon");
        if (!names.insert(nameKey(variant.name)).second)
            fail(table.source(), "name", fmt::format("there is already a variant '{}'", variant.name));
        variant.workload.origin += ":" + variant.name;
        readKnobsAndSteps(table, variant.workload);
        validateAt(table, variant.name, variant.workload, tablesAt(hasSteps ? table : root, "steps"));
        return variant;
    }

    const std::filesystem::path& m_name;
};

} // namespace

const Variant& WorkloadFile::variant(std::string_view name) const
{
    if (trimmed(name).empty())
        return variants.front();
    if (variants.front().name.empty())
        throw InputError(fmt::format("{} has no variants, so none named '{}'", id, name));
    const std::string wanted = nameKey(name);
    std::vector<std::string_view> names;
    for (const Variant& candidate : variants) {
        if (nameKey(candidate.name) == wanted)
            return candidate;
        names.push_back(candidate.name);
    }
    // Finding the nearest takes time in proportion to both names.
    constexpr std::size_t longestCompared = 100;
    throw InputError(unknownName("variant", name.substr(0, longestCompared), names));
}

WorkloadFile parseWorkloadFile(std::string_view text, const std::filesystem::path& name)
{
    return Reader{name}.read(text);
}

WorkloadFile loadWorkloadFile(const std::filesystem::path& path)
{
    return parseWorkloadFile(readFile(path, mebibyte), path);
}

} // namespace streamscope
