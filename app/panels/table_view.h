#pragma once

#include "base/units.h"

#include <QTreeView>

#include <functional>
#include <optional>

namespace streamscope {

/// A sortable table of plain text. It asks for cells as it draws them, so its length costs nothing.
class TableView final : public QTreeView {
    Q_OBJECT

public:
    struct Column {
        QString name;
        int width = 0; ///< 0 takes the room that is left.
        bool isNumeric = true;
        QString help;
    };

    struct Cell {
        static Cell of(Duration duration);
        static Cell of(Bytes bytes);
        static Cell of(std::size_t count);
        static Cell share(Duration part, Duration whole);

        QString text;
        std::optional<double> number; ///< What it sorts by, if not its text.
        bool isAlarming = false;
    };
    using Row = std::function<std::vector<Cell>(std::size_t row)>;

    TableView(const QString& name, std::vector<Column> columns);

    /// Rows keep their numbers however they are sorted. The selection stays on a row with the same first
    /// cell.
    void setRows(std::size_t count, Row row);
    std::optional<std::size_t> selectedRow() const;
    /// Sends no signal.
    void selectRow(std::optional<std::size_t> row);

signals:
    void rowSelected(std::size_t row);
    /// By double-click or Enter.
    void rowActivated(std::size_t row);

protected:
    void changeEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;

private:
    class Model;

    void sizeColumns();

    Model* m_model;
    double m_magnification = 1; ///< What the columns were sized for.
    QString m_selectedName;
    bool m_isQuiet = false;
};

} // namespace streamscope
