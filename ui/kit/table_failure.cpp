#include "kit/table_failure.h"

namespace forebay::ui {

TableFailure::TableFailure(Table& table) : Label({}, TextStyle::Caption, Tone::Danger, Overflow::Elide), m_table(table)
{
    setAccessibleName(table.accessibleName() + " failure");
    setIndent(space::small);
    hide();
}

void TableFailure::report(const QString& why)
{
    m_table.setEmptyState("This cannot be shown now", why, Tone::Danger);
    show("Not up to date. " + why, Tone::Danger);
    setVisible(m_table.rows().rowCount() > 0);
}

} // namespace forebay::ui
