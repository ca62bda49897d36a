#include "pages/filter_chips.h"

#include "base/format.h"
#include "kit/cells.h"
#include "kit/controls.h"

namespace forebay::ui {

FilterChips::FilterChips()
{
    setLayout(row({}, space::tight));
}

void FilterChips::setFilter(const client::Query& filter)
{
    m_filter = filter;
    for (QPushButton* chip : findChildren<QPushButton*>()) {
        chip->hide();
        chip->deleteLater();
    }
    for (auto field = filter.cbegin(); field != filter.cend(); ++field) {
        const QString name = cells::inWords(field.key());
        layout()->addWidget(button({name + ": " + escapeControls(elided(*field, 20)),
                                    "close",
                                    ButtonStyle::Chip,
                                    {},
                                    "Remove the filter " + name},
                                   [this, key = field.key()] {
                                       client::Query fewer = m_filter;
                                       fewer.remove(key);
                                       setFilter(fewer);
                                   }));
    }
    Q_EMIT changed();
}

} // namespace forebay::ui
