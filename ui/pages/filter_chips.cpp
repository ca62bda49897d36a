#include "pages/filter_chips.h"

#include "base/format.h"
#include "kit/cells.h"
#include "kit/controls.h"

namespace forebay::ui {

FilterChips::FilterChips()
{
    setLayout(row({}, space::tight));
}

void FilterChips::add(const QString& field, const QString& value)
{
    protocol::Query more = m_query;
    more[field] = value;
    setQuery(more);
}

void FilterChips::remove(const QString& field)
{
    protocol::Query fewer = m_query;
    fewer.remove(field);
    setQuery(fewer);
}

void FilterChips::setQuery(const protocol::Query& query)
{
    m_query = query;
    for (QPushButton* chip : findChildren<QPushButton*>()) {
        chip->hide();
        chip->deleteLater();
    }
    for (auto field = query.cbegin(); field != query.cend(); ++field) {
        const QString name = cells::inWords(field.key());
        const ButtonSpec chip{.text = name + ": " + escapeControls(elided(*field, 20)),
                              .icon = "close",
                              .style = ButtonStyle::Chip,
                              .name = "Remove the filter " + name};
        layout()->addWidget(button(chip, [this, key = field.key()] { remove(key); }));
    }
    Q_EMIT changed();
}

} // namespace forebay::ui
