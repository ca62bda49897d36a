#pragma once

#include "kit/controls.h"
#include "kit/table.h"

namespace forebay::ui {

// Says why a table's rows could not be fetched: in their place if there are none, and else in this line beside them.
class TableFailure : public Label
{
public:
    explicit TableFailure(Table& table);

    void report(const QString& why);

private:
    Table& m_table;
};

} // namespace forebay::ui
