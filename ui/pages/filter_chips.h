#pragma once

#include "protocol/codec.h"

#include <QWidget>

namespace forebay::ui {

// The filters that are set, each as a button that takes it away.
class FilterChips : public QWidget
{
    Q_OBJECT

public:
    FilterChips();

    template <protocol::Message Filter>
    Filter filter() const
    {
        return protocol::decodeQuery<Filter>(m_query);
    }

    template <protocol::Message Filter>
    void setFilter(const Filter& filter)
    {
        setQuery(protocol::encodeQuery(filter));
    }

    // For Table::filterWanted().
    void add(const QString& field, const QString& value);

Q_SIGNALS:
    void changed();

private:
    void setQuery(const protocol::Query& query);
    void remove(const QString& field);

    protocol::Query m_query;
};

} // namespace forebay::ui
