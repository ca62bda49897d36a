// What the console shows of an envelope. It only reads: the record's own bytes are never made from it.
#pragma once

#include <QString>

#include <optional>
#include <vector>

namespace forebay::ui {

struct PlanNode
{
    int depth = 0;
    QString title;
    // Its conditions and keys.
    QString detail;
    // Measured if the plan has that, else estimated. Cost and time include those of the nodes below.
    std::optional<double> rows;
    std::optional<double> cost;
    std::optional<double> millis;
};

struct PlanOutline
{
    static constexpr size_t mostNodes = 2000;

    QString origin;
    QString statement;
    // Each before those below it.
    std::vector<PlanNode> nodes;
    bool isCutOff = false;
    // Of a plan in text format.
    QString text;

    // Of PostgreSQL, MySQL or MariaDB, or in text. Nothing for anything else.
    static std::optional<PlanOutline> of(const QByteArray& envelope);
};

} // namespace forebay::ui
