#pragma once

#include "client/api_client.h"

#include <QWidget>

namespace forebay::ui {

// The filters that are set, each as a button that takes it away.
class FilterChips : public QWidget
{
    Q_OBJECT

public:
    FilterChips();

    const client::Query& filter() const { return m_filter; }
    void setFilter(const client::Query& filter);

Q_SIGNALS:
    void changed();

private:
    client::Query m_filter;
};

} // namespace forebay::ui
