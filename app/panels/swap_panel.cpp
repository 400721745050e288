#include "panels/swap_panel.h"

#include "document/qt_text.h"
#include "panels/boxes.h"

#include <QCheckBox>
#include <QLabel>
#include <QPushButton>

namespace streamscope {
namespace {

constexpr int leastWidth = 200;

/// One of these, or none, is how the program allocates.
bool isStrategy(std::optional<Swap> swap)
{
    return !swap || swap == Swap::Cache || swap == Swap::NoWait;
}

SwapSet withChoice(SwapSet swaps, std::optional<Swap> swap)
{
    if (isStrategy(swap))
        swaps = swaps.without(Swap::Cache).without(Swap::NoWait);
    return swap ? swaps.with(*swap) : swaps;
}

QPushButton* strategyButton(const QString& text)
{
    auto* button = new QPushButton{text};
    setTone(button, "row");
    return button;
}

} // namespace

SwapPanel::SwapPanel(RecordControl& recorder) : m_recorder(recorder), m_column(scrollingColumn(this))
{
    setAccessibleName("Swaps");
    setMinimumWidth(leastWidth);
    m_column->setSpacing(4);
    m_column->addWidget(heading("Allocation"));
    addChoice(strategyButton("as written"), std::nullopt);
    addChoice(strategyButton("cache"), Swap::Cache);
    addChoice(strategyButton("cache, no wait"), Swap::NoWait);
    m_column->addSpacing(6);
    addChoice(new QCheckBox{"keep pool"}, Swap::KeepPool);
    m_column->addSpacing(10);
    m_column->addWidget(heading("New streams"));
    addChoice(new QCheckBox{"non-blocking"}, Swap::NonBlocking);
    m_column->addSpacing(10);

    auto* accept = new QPushButton{"Go ahead"};
    auto* cancel = new QPushButton{"Cancel"};
    accept->setObjectName("acceptSwap");
    cancel->setObjectName("cancelSwap");
    connect(accept, &QPushButton::clicked, this, [this] { answer(true); });
    connect(cancel, &QPushButton::clicked, this, [this] { answer(false); });
    setTone(m_question, "card");
    m_question->setLayout(inColumn({m_drops, inRow({accept, cancel})}));
    m_status->setObjectName("swapStatus");
    addAll(m_column, {m_question, m_status, m_dropped, emptyRoom});

    connect(&recorder, &RecordControl::swapsChanged, this, &SwapPanel::refresh);
    connect(&recorder, &RecordControl::stateChanged, this, [this] {
        if (!m_recorder.isActive()) {
            m_asked.reset();
            m_accepted.clear();
        }
        refresh();
    });
    refresh();
}

void SwapPanel::addChoice(QAbstractButton* button, std::optional<Swap> swap)
{
    button->setObjectName("swap:" + toQt(swap ? nameOf(*swap) : "none"));
    button->setToolTip(literalHtml(swap ? toQt(wordsOf(*swap).does) : "The program's own calls, unchanged."));
    button->setCheckable(true);
    connect(button, &QAbstractButton::clicked, this,
            [this, swap](bool isOn) { choose(swap, isOn || isStrategy(swap)); });
    m_column->addWidget(button);
    m_choices.emplace_back(button, swap);
}

void SwapPanel::choose(std::optional<Swap> swap, bool isOn)
{
    const SwapSet swaps = m_recorder.swaps();
    m_asked.reset();
    if (swap && !isOn)
        m_recorder.setSwaps(swaps.without(*swap));
    else if (swap && !keepsOrdering(*swap) && !swaps.has(*swap) && std::ranges::count(m_accepted, *swap) == 0)
        m_asked = swap;
    else
        m_recorder.setSwaps(withChoice(swaps, swap));
    refresh();
}

void SwapPanel::answer(bool goesAhead)
{
    if (const std::optional<Swap> swap = std::exchange(m_asked, std::nullopt); swap && goesAhead) {
        m_accepted.push_back(*swap);
        choose(swap, true);
    }
    refresh();
}

QString SwapPanel::statusText() const
{
    if (!m_recorder.canSwap())
        return "This recording cannot change the program. To allow that, tick “Toggle its allocation” when "
               "you record it, or use record --toggle.";
    const RecordControl::SwapState& state = m_recorder.swapState();
    if (state.inForce != m_recorder.swaps())
        return m_recorder.isWaiting() ? "Waiting for the program to use CUDA…" : "Changing…";
    QStringList lines;
    for (const Swap swap : m_recorder.swaps().list()) {
        lines << toQt(wordsOf(swap).does);
        if (std::ranges::count(state.idle, swap) > 0)
            lines.back() += " So far the program made no " + toQt(wordsOf(swap).actsOn) + '.';
    }
    return lines.isEmpty() ? "A click changes the running program. Stop puts it back." : lines.join("\n\n");
}

void SwapPanel::refresh()
{
    const SwapSet swaps = m_recorder.swaps();
    QStringList dropped;
    for (const auto& [button, swap] : m_choices) {
        button->setEnabled(m_recorder.canSwap());
        button->setChecked(withChoice(swaps, swap) == swaps);
        if (swap && swaps.has(*swap) && !keepsOrdering(*swap))
            dropped << toQt(wordsOf(*swap).drops);
    }
    m_question->setVisible(m_asked.has_value());
    if (m_asked)
        setParagraph(m_drops, toQt(wordsOf(*m_asked).drops));
    setParagraph(m_status, m_asked ? QString{} : statusText());
    setParagraph(m_dropped, m_asked ? QString{} : dropped.join("\n\n"));
}

} // namespace streamscope
