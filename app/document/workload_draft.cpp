#include "document/workload_draft.h"

#include "document/qt_text.h"
#include "workload/knobs.h"
#include "workload/lessons.h"

namespace streamscope {
namespace {

QStringList differences(const Workload& workload, const Workload& from)
{
    QStringList parts;
    for (const Knob& knob : allKnobs()) {
        const std::string value = knob.get(workload.knobs);
        if (value != knob.get(from.knobs))
            parts << toQt(knob.label).toLower() + ' ' + toQt(value);
    }
    if (workload.steps != from.steps)
        parts << "other steps";
    return parts;
}

} // namespace

WorkloadDraft::WorkloadDraft() : m_file(lessons().front()), m_workload(m_file.variants.front().workload) {}

const Variant* WorkloadDraft::variant() const
{
    const auto found = std::ranges::find_if(m_file.variants, [this](const Variant& variant) {
        return variant.workload.knobs == m_workload.knobs && variant.workload.steps == m_workload.steps;
    });
    return found == m_file.variants.end() ? nullptr : &*found;
}

QString WorkloadDraft::name() const
{
    const auto distance = [this](const Variant& variant) {
        return std::pair{variant.workload.steps != m_workload.steps,
                         differences(m_workload, variant.workload).size()};
    };
    const Variant& nearest = *std::ranges::min_element(m_file.variants, {}, distance);
    QStringList parts = differences(m_workload, nearest.workload);
    // Where several are as near, the knob that tells them apart has a value that none of them has.
    const bool isNamed =
        !nearest.name.empty() &&
        (parts.isEmpty() || std::ranges::count(m_file.variants, distance(nearest), distance) == 1);
    parts.prepend(printable(m_file.id) + (isNamed ? ':' + printable(nearest.name) : ""));
    return parts.join(", ");
}

void WorkloadDraft::openFile(WorkloadFile file, std::filesystem::path path, std::string_view variant)
{
    m_workload = file.variant(variant).workload;
    m_file = std::move(file);
    m_isLesson = path.empty();
    m_path = std::move(path);
    emit changed();
    emit edited();
}

void WorkloadDraft::chooseVariant(std::string_view name)
{
    setWorkload(m_file.variant(name).workload);
}

void WorkloadDraft::setKnob(std::string_view key, std::string_view value)
{
    Workload workload = m_workload;
    streamscope::setKnob(workload.knobs, key, value);
    if (workload != m_workload)
        setWorkload(std::move(workload));
}

void WorkloadDraft::setWorkload(Workload workload)
{
    validate(workload);
    assign(std::move(workload));
    emit edited();
}

void WorkloadDraft::assign(Workload workload)
{
    m_workload = std::move(workload);
    // A run must not carry the name of a variant that it no longer is.
    if (const Variant* same = variant()) {
        m_workload = same->workload;
    } else {
        m_workload.title = m_file.title;
        m_workload.origin = sourceOf(m_file.variants.front().workload.origin);
    }
    emit changed();
}

void WorkloadDraft::restore(const Workload& workload)
{
    const std::string_view source = sourceOf(workload.origin);
    if (source != sourceOf(m_workload.origin)) {
        const auto lesson = std::ranges::find(lessons(), source, &WorkloadFile::id);
        m_isLesson = lesson != lessons().end();
        m_path.clear();
        m_file = m_isLesson ? *lesson
                            : WorkloadFile{.id = std::filesystem::path{source}.stem().string(),
                                           .title = workload.title,
                                           .variants = {{.workload = workload}}};
    }
    assign(workload);
}

std::string_view sourceOf(std::string_view origin)
{
    return origin.substr(0, origin.rfind(':'));
}

std::optional<Workload> workloadOf(const TraceInfo& info)
{
    if (info.workload.empty())
        return std::nullopt;
    try {
        Workload workload = parseWorkloadFile(info.workload, info.origin).variants.front().workload;
        workload.origin = info.origin;
        return workload;
    } catch (const InputError&) {
        // The trace is still worth showing; only its knobs are not.
        return std::nullopt;
    }
}

} // namespace streamscope
