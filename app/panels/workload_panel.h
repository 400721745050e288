#pragma once

#include "document/workload_draft.h"
#include "workload/knobs.h"

#include <QScrollArea>

class QButtonGroup;
class QCheckBox;
class QGridLayout;
class QLabel;
class QVBoxLayout;

namespace streamscope {

/// A lesson's variants, and an editor for each knob that bears on the workload. An editor's object name is
/// its knob's key; a button's is "KEY:VALUE", or "variant:NAME".
class WorkloadPanel final : public QScrollArea {
public:
    explicit WorkloadPanel(WorkloadDraft& draft);

    void setMagnification(double magnification) { setMinimumWidth(qRound(256 * magnification)); }
    /// Takes in what the user has typed and not yet entered. False if that was refused.
    bool commitTyping();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Editor {
        const Knob* knob = nullptr;
        QLabel* label = nullptr;
        QWidget* widget = nullptr;
        QLabel* refusal = nullptr;
        std::function<void(const QString&)> show;
        std::function<void()> commit;
    };

    void addKnob(QGridLayout* grid, const Knob& knob);
    Editor countEditor(const Knob& knob);
    Editor buttonsEditor(const Knob& knob);
    Editor choiceEditor(const Knob& knob);
    Editor textEditor(const Knob& knob);
    Editor switchEditor(const Knob& knob);
    void edit(const Knob& knob, const QString& value);
    void showDraft();
    void showVariants();

    WorkloadDraft& m_draft;
    QWidget* m_variantBox;
    QVBoxLayout* m_variantColumn;
    QButtonGroup* m_variants;
    QLabel* m_variantSummary;
    QCheckBox* m_showsAll;
    std::vector<QLabel*> m_headings;
    QStringList m_variantNames;
    std::vector<Editor> m_editors;
    int m_refusalCount = 0;
};

} // namespace streamscope
