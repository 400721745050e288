#include "panels/table_view.h"

#include "document/qt_text.h"
#include "formats/export/spreadsheet_text.h"
#include "panels/look.h"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QScopedValueRollback>
#include <QScrollBar>

#include <numeric>

namespace streamscope {

TableView::Cell TableView::Cell::of(Duration duration)
{
    return {duration == Duration{} ? "–" : toQt(duration), static_cast<double>(duration.count())};
}

TableView::Cell TableView::Cell::of(Bytes bytes)
{
    return {bytes == Bytes{} ? "–" : toQt(bytes), static_cast<double>(bytes.count())};
}

TableView::Cell TableView::Cell::of(std::size_t count)
{
    return {grouped(static_cast<std::int64_t>(count)), static_cast<double>(count)};
}

TableView::Cell TableView::Cell::share(Duration part, Duration whole)
{
    return {whole == Duration{} ? "–" : percent(ratio(part, whole)), ratio(part, whole)};
}

class TableView::Model final : public QAbstractTableModel {
public:
    Model(std::vector<Column> columns, QObject* parent)
        : QAbstractTableModel(parent), m_columns(std::move(columns))
    {
    }

    std::span<const Column> columns() const { return m_columns; }
    std::size_t rowAt(int position) const { return m_order.at(position); }
    int positionOf(std::size_t row) const
    {
        return static_cast<int>(std::ranges::find(m_order, row) - m_order.begin());
    }

    /// With its headings, and tabs between the cells.
    QString copyOfAll() const
    {
        QStringList cells;
        for (int column = 0; column < std::ssize(m_columns); ++column)
            cells << headerData(column, Qt::Horizontal, Qt::DisplayRole).toString();
        QString text = cells.join('\t') + '\n';
        for (int row = 0; row < rowCount({}); ++row) {
            for (int column = 0; column < cells.size(); ++column)
                cells[column] = copyOf(index(row, column));
            text += cells.join('\t') + '\n';
        }
        return text;
    }

    /// A figure stays a number, and all else is text to a spreadsheet.
    QString copyOf(const QModelIndex& index) const
    {
        const Cell cell = m_row(rowAt(index.row())).at(index.column());
        return cell.number && m_columns[index.column()].isNumeric
                   ? cell.text
                   : toQt(spreadsheetText(printable(cell.text.toStdString()).toStdString()));
    }

    void setRows(std::size_t count, Row row)
    {
        beginResetModel();
        m_row = std::move(row);
        m_order.resize(count);
        order();
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_order.size());
    }

    int columnCount(const QModelIndex& /*parent*/) const override
    {
        return static_cast<int>(m_columns.size());
    }

    QVariant data(const QModelIndex& index, int role) const override
    {
        if (role == Qt::TextAlignmentRole)
            return alignment(index.column());
        if (role == Qt::ForegroundRole && m_row(rowAt(index.row())).at(index.column()).isAlarming)
            return appTheme().worse;
        if (role != Qt::DisplayRole && (role != Qt::ToolTipRole || m_columns[index.column()].isNumeric))
            return {};
        const QString text = m_row(rowAt(index.row())).at(index.column()).text;
        return role == Qt::DisplayRole || text.isEmpty() ? text : literalHtml(text);
    }

    QVariant headerData(int column, Qt::Orientation /*orientation*/, int role) const override
    {
        if (role == Qt::TextAlignmentRole)
            return alignment(column);
        if (role == Qt::ToolTipRole)
            return m_columns.at(column).help;
        return role == Qt::DisplayRole ? m_columns.at(column).name : QVariant{};
    }

    void sort(int column, Qt::SortOrder direction) override
    {
        m_sortColumn = column;
        m_direction = direction;
        emit layoutAboutToBeChanged();
        const std::vector<std::size_t> before = m_order;
        order();
        for (const QModelIndex& old : persistentIndexList())
            changePersistentIndex(old, index(positionOf(before.at(old.row())), old.column()));
        emit layoutChanged();
    }

private:
    int alignment(int column) const
    {
        return static_cast<int>(Qt::AlignVCenter |
                                (m_columns.at(column).isNumeric ? Qt::AlignRight : Qt::AlignLeft));
    }

    void order()
    {
        std::iota(m_order.begin(), m_order.end(), 0);
        if (m_sortColumn < 0)
            return;
        std::vector<std::pair<double, QString>> keys;
        keys.reserve(m_order.size());
        for (const std::size_t row : m_order) {
            const Cell cell = m_row(row).at(m_sortColumn);
            keys.emplace_back(cell.number.value_or(0), cell.number ? QString{} : cell.text.toLower());
        }
        std::ranges::stable_sort(m_order, [&](std::size_t a, std::size_t b) {
            return m_direction == Qt::AscendingOrder ? keys[a] < keys[b] : keys[b] < keys[a];
        });
    }

    std::vector<Column> m_columns;
    Row m_row;
    std::vector<std::size_t> m_order;
    int m_sortColumn = -1;
    Qt::SortOrder m_direction = Qt::AscendingOrder;
};

TableView::TableView(const QString& name, std::vector<Column> columns)
    : m_model(new Model{std::move(columns), this})
{
    setObjectName(name);
    setAccessibleName(name);
    setModel(m_model);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setMinimumSectionSize(56);
    sizeColumns();
    header()->setSortIndicator(-1, Qt::AscendingOrder);
    setSortingEnabled(true);
    auto* copyAll = new QAction{"Copy the whole table\tCtrl+Alt+C", this};
    copyAll->setObjectName("copy:" + name);
    connect(copyAll, &QAction::triggered, this,
            [this] { QApplication::clipboard()->setText(m_model->copyOfAll()); });
    addAction(copyAll);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    connect(this, &QTreeView::activated, this,
            [this](const QModelIndex& index) { emit rowActivated(m_model->rowAt(index.row())); });
}

void TableView::changeEvent(QEvent* event)
{
    QTreeView::changeEvent(event);
    if (event->type() == QEvent::StyleChange && m_magnification != appMagnification())
        sizeColumns();
}

void TableView::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy) && currentIndex().isValid())
        QApplication::clipboard()->setText(m_model->copyOf(currentIndex()));
    else if (event->keyCombination() == (Qt::CTRL | Qt::ALT | Qt::Key_C))
        QApplication::clipboard()->setText(m_model->copyOfAll());
    else
        QTreeView::keyPressEvent(event);
}

void TableView::sizeColumns()
{
    constexpr double headerPadding = 34;
    m_magnification = appMagnification();
    const QFontMetricsF metrics{QApplication::font()};
    int index = 0;
    for (const Column& column : m_model->columns()) {
        const double width =
            std::max(column.width * m_magnification, metrics.horizontalAdvance(column.name) + headerPadding);
        if (column.width == 0)
            header()->setSectionResizeMode(index, QHeaderView::Stretch);
        else
            header()->resizeSection(index, qRound(width));
        ++index;
    }
}

void TableView::setRows(std::size_t count, Row row)
{
    const QScopedValueRollback quiet{m_isQuiet, true};
    const QString name = std::exchange(m_selectedName, {});
    const int scroll = verticalScrollBar()->value();
    m_model->setRows(count, std::move(row));
    if (!name.isEmpty() && count > 0) {
        const QModelIndexList same =
            m_model->match(m_model->index(0, 0), Qt::DisplayRole, name, 1, Qt::MatchExactly);
        if (!same.isEmpty())
            setCurrentIndex(same.front());
    }
    doItemsLayout();
    verticalScrollBar()->setValue(scroll);
}

std::optional<std::size_t> TableView::selectedRow() const
{
    const QModelIndexList rows = selectionModel()->selectedRows();
    return rows.isEmpty() ? std::nullopt : std::optional{m_model->rowAt(rows.front().row())};
}

void TableView::selectRow(std::optional<std::size_t> row)
{
    const QScopedValueRollback quiet{m_isQuiet, true};
    if (row) {
        setCurrentIndex(m_model->index(m_model->positionOf(*row), 0));
        scrollTo(currentIndex());
    } else {
        clearSelection();
    }
}

void TableView::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected)
{
    QTreeView::selectionChanged(selected, deselected);
    const QModelIndexList rows = selectionModel()->selectedRows();
    m_selectedName = rows.isEmpty() ? QString{} : rows.front().data().toString();
    if (!m_isQuiet && !rows.isEmpty())
        emit rowSelected(m_model->rowAt(rows.front().row()));
}

} // namespace streamscope
