#include "app_support/window_fixture.h"
#include "document/qt_text.h"
#include "document/span_facts.h"
#include "panels/table_view.h"

namespace streamscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view twoSteps = R"j({"traceEvents": [
{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "pid": 4, "tid": 4, "ts": 100, "dur": 100},
{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#2", "pid": 4, "tid": 4, "ts": 200, "dur": 100},
{"ph": "X", "cat": "cpu_op", "name": "aten::add", "pid": 4, "tid": 4, "ts": 110, "dur": 20, "args": {"Input Dims": [[2, 3]]}},
{"ph": "X", "cat": "cpu_op", "name": "aten::mul", "pid": 4, "tid": 4, "ts": 210, "dur": 20},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4, "tid": 4, "ts": 115, "dur": 5, "args": {"correlation": 1}},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4, "tid": 4, "ts": 215, "dur": 5, "args": {"correlation": 2}},
{"ph": "X", "cat": "kernel", "name": "void each<Add>(int)", "pid": 0, "tid": 7, "ts": 125, "dur": 60, "args": {"device": 0, "stream": 7, "correlation": 1}},
{"ph": "X", "cat": "kernel", "name": "void each<Mul>(int)", "pid": 0, "tid": 7, "ts": 225, "dur": 40, "args": {"device": 0, "stream": 7, "correlation": 2}}
]})j";

class Tables : public WindowTest {
public:
    Tables()
    {
        window.opener().open({fromPath(folder.write("steps.json", twoSteps))});
        await("the file", [this] { return current().run && current().run->trace().spanCount() == 8; });
        awaitFindings();
    }

    TableView& open(const QString& title)
    {
        QTabWidget& tabs = window.page().tables();
        for (int tab = 0; tab < tabs.count(); ++tab) {
            if (tabs.tabText(tab) == title)
                tabs.setCurrentIndex(tab);
        }
        return find<TableView>(title);
    }

    /// Selects the first row, and returns its cells.
    std::vector<std::string> chooseFirst(const QString& title)
    {
        TableView& table = open(title);
        table.setCurrentIndex(table.model()->index(0, 0));
        std::vector<std::string> cells(table.model()->columnCount());
        for (int column = 0; std::string& cell : cells)
            cell = table.model()->index(0, column++).data().toString().toStdString();
        return cells;
    }

    std::vector<std::string_view> lit() const
    {
        const Section& section = chart().sections.at(0);
        const Trace& trace = section.run->trace();
        std::vector<std::string_view> names;
        for (const SpanId span : trace.spanIds()) {
            if (section.emphasis && section.emphasis->covers(span, trace.detailId(span)))
                names.push_back(trace.name(span));
        }
        return names;
    }
};

TEST_F(Tables, EachRowLightsItsSpans)
{
    EXPECT_THAT(chooseFirst("Kernels"),
                ElementsAre("each<Add>", "1", "60.0 µs", "60.0 µs", "60.0 µs", "60%", "aten::add"));
    EXPECT_THAT(lit(), ElementsAre("void each<Add>(int)"));
    EXPECT_THAT(chooseFirst("Operators"),
                ElementsAre("aten::add", "1", "20.0 µs", "60.0 µs", "60%", "60.0 µs"));
    EXPECT_THAT(lit(), ElementsAre("aten::add"));
    EXPECT_THAT(chooseFirst("Ranges"),
                ElementsAre("ProfilerStep#", "2", "200 µs", "100 µs", "100%", "100 µs"));
    EXPECT_THAT(lit(), ElementsAre("ProfilerStep#1", "ProfilerStep#2"));
    EXPECT_EQ(chooseFirst("Calls").front(), "cudaLaunchKernel");
}

TEST_F(Tables, AKernelNamesItsOperatorAndThatOnesShapes)
{
    const std::vector<Fact> facts = factsOf(*current().run, SpanId{6});
    EXPECT_EQ(facts.at(2).value, "aten::add");
    EXPECT_THAT(factsHtml(facts, "grey").toStdString(), HasSubstr("[[2, 3]]"));
}

TEST_F(Tables, ARunWithoutOperatorsSaysHowToRecordThem)
{
    EXPECT_THAT(shownText(open("Operators")), testing::Not(HasSubstr("emit_nvtx")));
    openLesson("malloc-free:malloc-free");
    awaitFindings();
    EXPECT_THAT(shownText(open("Operators")), HasSubstr("emit_nvtx"));
}

} // namespace
} // namespace streamscope::test
