#include "capture/log_prefix.h"

#include "base/failure.h"

#include <QMap>
#include <QRegularExpression>

namespace forebay::capture {
namespace {

Timestamp localTimeOf(const QRegularExpressionMatch& match)
{
    using namespace std::chrono;
    const auto part = [&](int group) { return match.capturedView(group).toInt(); };
    return sys_days(year(part(1)) / part(2) / part(3)) + hours(part(4)) + minutes(part(5)) + seconds(part(6)) +
           Millis(part(7));
}

// Of `ids`, one zone for each offset that has this abbreviation in the year around a time.
QMap<int, QString> zonesNamed(const QString& abbreviation, const QDateTime& around, const QByteArrayList& ids)
{
    QMap<int, QString> zones;
    for (const QByteArray& id : ids) {
        const QTimeZone zone(id);
        for (const int months : {-6, -3, 0, 3}) {
            if (const QTimeZone::OffsetData data = zone.offsetData(around.addMonths(months));
                zone.isValid() && data.abbreviation == abbreviation && !zones.contains(data.offsetFromUtc))
                zones[data.offsetFromUtc] = QString::fromLatin1(id);
        }
    }
    return zones;
}

} // namespace

LogContext LogPrefixReader::read(std::string_view prefix)
{
    // %m and %t; %n.
    static const QRegularExpression calendar(
        R"((\d{4})-(\d\d)-(\d\d)[ T](\d\d):(\d\d):(\d\d)(?:\.(\d{3})\d*)? ?([+-]\d\d(?::?\d\d)?|[A-Z][A-Za-z]{0,4}(?![a-z]))?)");
    static const QRegularExpression epoch(R"((?<![\w.])(\d{10})\.(\d{3})(?![\w.]))");
    const QString text = QString::fromLatin1(prefix.data(), qsizetype(prefix.size()));

    LogContext context;
    // Of several times the latest is the line's own: %s is the session's start.
    for (const QRegularExpressionMatch& match : calendar.globalMatch(text)) {
        const Timestamp local = localTimeOf(match);
        context.time =
            std::max(context.time, std::optional(local - std::chrono::seconds(offsetOf(match.captured(8), local))));
    }
    if (const QRegularExpressionMatch match = epoch.match(text); match.hasMatch())
        context.time = std::max(context.time, std::optional(fromEpochMillis(match.capturedView(1).toLongLong() * 1000 +
                                                                            match.capturedView(2).toInt())));
    return context;
}

int LogPrefixReader::offsetOf(const QString& zoneName, Timestamp local)
{
    if (zoneName == "UTC" || zoneName == "GMT" || zoneName == "Z")
        return 0;
    if (zoneName.startsWith('+') || zoneName.startsWith('-')) {
        const QString digits = zoneName.sliced(1).remove(':');
        return (zoneName[0] == '-' ? -1 : 1) * (digits.left(2).toInt() * 3600 + digits.mid(2).toInt() * 60);
    }
    if (const auto known = m_offsets.constFind(zoneName); known != m_offsets.cend())
        return *known;

    // Whether an abbreviation is ambiguous is for the time zone database to say: CEST is one offset, IST is three.
    const QDateTime around = toDateTime(local);
    const QMap<int, QString> zones =
        zonesNamed(zoneName, around, m_zone.isValid() ? QList{m_zone.id()} : QTimeZone::availableTimeZoneIds());
    if (zones.size() == 1)
        return m_offsets[zoneName] = zones.firstKey();
    if (m_zone.isValid() && zoneName.isEmpty())
        return QDateTime(around.date(), around.time(), m_zone).offsetFromUtc();
    const QString fault =
        m_zone.isValid() ? "the zone " + zoneName + ", which is not one of " + m_zone.id() + "'s"
        : zoneName.isEmpty()
            ? "no zone"
            : "the zone " + zoneName +
                  (zones.isEmpty() ? ", which is not known"
                                   : ", which is ambiguous: it is used in " + zones.values().join(" and "));
    throw Failure(Status::Invalid, FailureCode::AmbiguousZone,
                  "Its times have " + fault +
                      ". Give the server's log_timezone with --log-timezone, or set log_timezone = 'UTC'.");
}

} // namespace forebay::capture
