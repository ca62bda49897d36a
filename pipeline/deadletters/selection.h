#pragma once

#include "store/access_scope.h"

namespace forebay::deadletters {

// Which dead letters something is about.
struct Selection
{
    // Empty for any.
    QStringList states;
    std::optional<QStringList> ids;
    QMap<QString, QString> equal; // by column
    std::optional<Timestamp> since;
    std::optional<Timestamp> until;
    // In the payload. SQL cannot test this one, because payloads are sealed.
    QByteArray text;
    // Only those that matched at this revision too, so that an action covers no more than was counted.
    std::optional<qint64> asOf;
    // Only those whose state has changed since this one, so that an action can be undone.
    std::optional<qint64> changedAfter;
    // Not those that this job has tried, and seen fail.
    QString untriedBy;
    AccessScope scope;

    // These throw a Failure that names the field. `usualStates` apply to a filter that names no state.
    static Selection fromFilter(const QJsonObject& filter, const QStringList& usualStates);
    // From the fields `ids` or `filter`, `as_of` and `changed_after`.
    static Selection fromRequest(const QJsonObject& request, const QStringList& usualStates);

    Conditions conditions() const;
    // Whether its conditions name only columns that the table of totals has too.
    bool isCountedInTotals() const;
};

} // namespace forebay::deadletters
