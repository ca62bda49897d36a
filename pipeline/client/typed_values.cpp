#include "client/typed_values.h"

#include <QMap>
#include <QRegularExpression>
#include <QTimeZone>
#include <QUuid>

#include "base/bytes.h"
#include "crypto/ids.h"

namespace forebay::client {

std::optional<std::chrono::seconds> parseDuration(const QString& text)
{
    using namespace std::chrono_literals;
    static const QRegularExpression form(R"(\A(\d{1,9}) ?(s|m|min|h|d|)\z)");
    static const QMap<QString, std::chrono::seconds> units = {{"", 1s},      {"s", 1s}, {"m", 1min},
                                                              {"min", 1min}, {"h", 1h}, {"d", 24h}};
    const QRegularExpressionMatch match = form.match(text.trimmed());
    return match.hasMatch() ? std::optional(match.captured(1).toInt() * units[match.captured(2)]) : std::nullopt;
}

protocol::RecordSearch parseSearchTerms(const QString& text)
{
    protocol::RecordSearch search;
    for (const QString& term : text.simplified().split(' ', Qt::SkipEmptyParts)) {
        if (!QueryHash(view(term.toLower().toLatin1())).isEmpty())
            search.queryHash = term.toLower();
        else if (!QUuid::fromString(term).isNull())
            search.recordId = term;
        else
            search.source = term;
    }
    return search;
}

std::optional<Timestamp> parseMinute(const QString& text, Timestamp now)
{
    const QStringList parts = text.simplified().split(' ');
    const QDate date = parts.size() == 1 ? toDateTime(now).toUTC().date() : QDate::fromString(parts[0], Qt::ISODate);
    const QTime time = QTime::fromString(parts.back(), "H:mm");
    if (parts.size() > 2 || !date.isValid() || !time.isValid())
        return std::nullopt;
    const Timestamp minute = fromEpochMillis(QDateTime(date, time, QTimeZone::utc()).toMSecsSinceEpoch());
    return parts.size() == 1 && minute > now ? minute - 24h : minute;
}

std::optional<double> parseShare(const QString& text)
{
    const bool isPercent = text.trimmed().endsWith('%');
    bool isNumber = false;
    const double share = text.trimmed().chopped(isPercent ? 1 : 0).toDouble(&isNumber) / (isPercent ? 100 : 1);
    return isNumber && share >= 0 && share <= 1 ? std::optional(share) : std::nullopt;
}

} // namespace forebay::client
