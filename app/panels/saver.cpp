#include "panels/saver.h"

#include "base/files.h"
#include "base/stopping.h"
#include "document/qt_text.h"
#include "export/poster_options.h"
#include "export/report.h"
#include "formats/export/chrome_trace.h"
#include "formats/export/csv_table.h"
#include "formats/output_rule.h"
#include "formats/trace_file.h"
#include "panels/export_dialog.h"

#include <QApplication>
#include <QClipboard>
#include <QFileInfo>

namespace streamscope {
namespace {

using Paths = std::vector<std::filesystem::path>;

std::filesystem::path unusedPath(const std::filesystem::path& folder, const QString& name)
{
    std::filesystem::path path = folder / toPath(name + ".sscope");
    for (int copy = 2; QFileInfo::exists(fromPath(path)); ++copy)
        path = folder / toPath(QString{"%1-%2.sscope"}.arg(name).arg(copy));
    return path;
}

/// The files that the open runs come from. That of `saved` is none, since it gets the same run again.
Paths sourcesOf(const Session& session, RunNumber saved = RunNumber::None)
{
    Paths sources;
    for (const RunEntry& entry : session.entries()) {
        if (!entry.wasRunHere && (entry.number != saved || !entry.mergedPaths.empty()))
            sources.push_back(entry.path);
        sources.insert(sources.end(), entry.mergedPaths.begin(), entry.mergedPaths.end());
    }
    return sources;
}

/// `source` is the file that the run comes from, if any.
void writeRun(const Run& run, const std::filesystem::path& source, const std::filesystem::path& path,
              const std::stop_token& stop)
{
    checkRecordingGivesWay(path, run.trace());
    OutputFile output{path};
    const auto append = [&](std::string_view piece) {
        throwIfStopped(stop);
        output.write(piece);
    };
    // Of a long recording the window holds only the end.
    if (run.trace().evictedSpans() > 0 && !source.empty() && !run.isLabRun()) {
        InputFile input{source};
        for (std::string_view piece = input.read(); !piece.empty(); piece = input.read())
            append(piece);
    } else {
        writeTrace(run.trace(), append);
    }
    output.commit();
}

void saveData(const Trace& trace, const std::filesystem::path& path, const Paths& sources,
              const std::stop_token& stop)
{
    const std::string extension = lowercase(path.extension().string());
    const bool isTable = extension == ".csv";
    if (!isTable && extension != ".json")
        throw InputError(path.string() + ": the name must end in .json or .csv");
    checkOutput(path, isTable ? OutputKind::Table : OutputKind::ChromeTrace, sources);
    (isTable ? saveCsv : saveChromeTrace)(trace, path, {.stop = stop});
}

} // namespace

Saver::Saver(Session& session, NoticeBar& notices, QWidget& window)
    : m_session(session), m_notices(notices), m_window(window)
{
}

void Saver::start(const std::filesystem::path& path, Writer writer, std::function<void()> written)
{
    m_notices.post({.text = "Writing " + fromPath(path.filename()) + "…",
                    .actionName = "Cancel",
                    .action = [this] { m_jobs.cancel(); }});
    m_notices.setProgress(-1);
    m_jobs.add(
        [writer = std::move(writer)](const std::stop_token& stop) {
            writer(stop);
            return true;
        },
        [this, path, written = std::move(written)](bool) {
            if (m_notices.severity() != Severity::Error)
                m_notices.postBriefly("Saved " + fromPath(path));
            if (written)
                written();
        },
        [this](const QString& failure) { m_notices.postError(failure); });
}

void Saver::write(const std::filesystem::path& path, MakeBytes make, std::function<void()> written)
{
    const auto writer = [path, make = std::move(make)](const std::stop_token& stop) {
        const std::string bytes = make(stop);
        throwIfStopped(stop);
        // None of these is a trace, so the kind alone protects the open runs' files.
        checkOutput(path, outputKindOf(bytes));
        writeFile(path, bytes);
    };
    start(path, writer, std::move(written));
}

void Saver::exportBytes(const QString& title, const QString& name, const QList<FileKind>& kinds,
                        std::function<std::string(const std::filesystem::path&)> make)
{
    askWhereToSave(&m_window, title, name, kinds,
                   [this, make = std::move(make)](const std::filesystem::path& path) {
                       try {
                           write(path, [bytes = make(path)](const std::stop_token&) { return bytes; });
                       } catch (const InputError& error) {
                           m_notices.postError(sentence(error.what()));
                       }
                   });
}

void Saver::saveAs(const RunEntry& entry, const std::filesystem::path& path,
                   const std::function<void()>& saved)
{
    start(
        path,
        [run = entry.run, source = entry.path, path,
         sources = sourcesOf(m_session, entry.number)](const std::stop_token& stop) {
            checkOutput(path, OutputKind::Recording, sources);
            writeRun(*run, source, path, stop);
        },
        [this, number = entry.number, path, saved] {
            // A run that had been saved under this name is saved no more.
            for (const RunEntry& other : m_session.entries()) {
                if (other.path == path)
                    m_session.change(other.number, [](RunEntry& changed) { changed.path.clear(); });
            }
            m_session.change(number, [&](RunEntry& changed) { changed.path = path; });
            rememberFile(path);
            if (saved)
                saved();
        });
}

void Saver::saveRun()
{
    if (const RunEntry* entry = m_session.current()) {
        // A copy: in Live, the pass on show is the one that is meant.
        askWhereToSave(
            &m_window, "Save run", entry->name, {{"Streamscope run", "sscope"}},
            [this, shown = *entry](const std::filesystem::path& path) { saveAs(shown, path, {}); });
    }
}

void Saver::saveMeasuredRuns(std::function<void()> saved)
{
    askForFolder(&m_window, "Save the measured runs in",
                 [this, saved = std::move(saved)](const std::filesystem::path& folder) {
                     const auto afterEach = [this, saved] {
                         if (std::ranges::none_of(m_session.entries(), &RunEntry::isUnsavedMeasurement))
                             saved();
                     };
                     for (const RunEntry& entry : m_session.entries()) {
                         if (entry.isUnsavedMeasurement())
                             saveAs(entry, unusedPath(folder, fileNameFor(entry.title())), afterEach);
                     }
                 });
}

void Saver::exportPicture(Poster view, const QString& name)
{
    auto* dialog = new ExportDialog{std::move(view), &m_window};
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &ExportDialog::copyRequested, this, [this, dialog] {
        copyPicture(dialog->poster());
        dialog->accept();
    });
    connect(dialog, &ExportDialog::saveRequested, this, [this, dialog, name] {
        const auto save = [this, dialog](const std::filesystem::path& path) {
            write(path, [poster = dialog->poster(), path](const std::stop_token&) {
                return posterBytes(poster, path);
            });
            dialog->accept();
        };
        askWhereToSave(dialog, "Export picture", name, {{dialog->format().toUpper(), dialog->format()}},
                       save);
    });
    dialog->open();
}

void Saver::copyPicture(const Poster& poster)
{
    m_jobs.add([poster](const std::stop_token&) { return imageOf(drawingOf(poster), poster.page.scale); },
               [this](const QImage& image) {
                   QApplication::clipboard()->setImage(image);
                   m_notices.postBriefly("Copied the picture to the clipboard.");
               },
               [this](const QString& failure) { m_notices.postError(failure); });
}

void Saver::exportData(const TracePtr& trace, const QString& name)
{
    askWhereToSave(
        &m_window, "Export data", name, {{"Chrome trace, for Perfetto", "json"}, {"Table of spans", "csv"}},
        [this, trace](const std::filesystem::path& path) {
            start(path, [trace, path, sources = sourcesOf(m_session)](const std::stop_token& stop) {
                saveData(*trace, path, sources, stop);
            });
        });
}

void Saver::exportReport(const RunPtr& run, Taken taken, Poster picture, const QString& name)
{
    picture.theme = &Theme::light();
    picture.callout.reset(); // The page has the findings.
    askWhereToSave(&m_window, "Export report", name, {{"Web page", "html"}},
                   [this, run, taken, picture](const std::filesystem::path& path) {
                       write(path, [run, taken, picture](const std::stop_token& stop) {
                           const StepsPtr steps =
                               taken == Taken::Whole ? nullptr : run->findPace(stop)->steps();
                           return reportOf(run->sharedTrace(), steps, svgOf(drawingOf(picture)), stop);
                       });
                   });
}

} // namespace streamscope
