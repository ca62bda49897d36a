#include "capture/log_prefix.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "capture/framing.h"

#include <QMap>

namespace forebay::capture {
namespace {

Failure ambiguousZone(const QString& fault)
{
    return {Status::Invalid, FailureCode::AmbiguousZone,
            "Its times have " + fault +
                ". Give the server's log_timezone with --log-timezone, or set log_timezone = 'UTC'."};
}

Timestamp localTimeOf(const QRegularExpressionMatch& match)
{
    using namespace std::chrono;
    const auto part = [&](int group) { return match.capturedView(group).toInt(); };
    return sys_days(year(part(1)) / part(2) / part(3)) + hours(part(4)) + minutes(part(5)) + seconds(part(6)) +
           Millis(match.captured(7).leftJustified(3, '0').toInt());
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

QRegularExpression patternOfLinePrefix(const QString& linePrefix)
{
    static const QRegularExpression escape(R"(%-?\d*(.)|[^%]+)");
    static const QMap<QString, QString> named = {{"u", "(?<user>.*?)"},
                                                 {"d", "(?<database>.*?)"},
                                                 {"a", "(?<application>.*?)"},
                                                 {"m", R"(\S+ \S+ [\w+-]+?)"},
                                                 {"t", R"(\S+ \S+ [\w+-]+?)"},
                                                 {"s", R"(\S+ \S+ [\w+-]+?)"},
                                                 {"p", R"(\d+)"},
                                                 {"l", R"(\d+)"},
                                                 {"q", ""},
                                                 {"%", "%"}};
    QString pattern = "(?J)";
    for (const QRegularExpressionMatch& part : escape.globalMatch(linePrefix))
        pattern += part.hasCaptured(1) ? " *" + named.value(part.captured(1), ".*?") + " *"
                                       : QRegularExpression::escape(part.captured());
    // Up to the severity.
    return QRegularExpression(pattern + R"(\p{Lu}+: +(?:\w{5}: )?$)", QRegularExpression::UseUnicodePropertiesOption);
}

protocol::Optional<QString> knownName(const QString& name)
{
    const QString bare =
        name.size() >= 2 && name.startsWith('"') && name.endsWith('"') ? name.sliced(1).chopped(1) : name;
    return bare.isEmpty() || bare == "[unknown]" ? std::nullopt : std::optional(bare);
}

protocol::Optional<QString> hostIn(const QString& carrierPrefix)
{
    static const QRegularExpression forms(
        R"(^\[pod/([^/]+)/)"                                       // kubectl logs --prefix
        R"(|^([\w.-]+) +\| )"                                      // Compose
        R"(|^<\d+>1 \S+ (\w\S*) )"                                 // RFC 5424
        R"(|\d:\d\d\S* (\w[\w.-]*) [\w./@-]+(?:\[\d+\])?:(?: |$))" // syslog's files, and journalctl
    );
    const QRegularExpressionMatch match = forms.match(carrierPrefix);
    return match.hasMatch() ? knownName(match.captured(match.lastCapturedIndex())) : std::nullopt;
}

// Seconds, milliseconds, microseconds or nanoseconds since 1970.
std::optional<Timestamp> epochTimeOf(std::string_view number)
{
    constexpr int digitsOfMillis = 13;
    const QByteArray digits = copyOf(number).replace('.', "").leftJustified(digitsOfMillis, '0', true);
    const qint64 millis = number.size() >= 10 ? digits.toLongLong() : 0;
    return millis > 0 ? std::optional(fromEpochMillis(millis)) : std::nullopt;
}

} // namespace

LogPrefixReader::LogPrefixReader(const QTimeZone& zone, const QString& linePrefix)
    : m_zone(zone), m_linePrefix(linePrefix.isEmpty() ? std::nullopt : std::optional(patternOfLinePrefix(linePrefix)))
{
}

LogContext LogPrefixReader::read(std::string_view prefix, const RecordFields& carrier)
{
    const auto name = [](std::string_view field) {
        return field.empty() ? std::nullopt : knownName(textOf(view(unescaped(field))));
    };
    const QString text = textOf(prefix);
    // Where only an entry's first line has the carrier's prefix, it cannot be told from the server's.
    const QString around = textOf(carrier.prefix) + text;

    LogContext context{
        .origin = {name(carrier.host), name(carrier.database), name(carrier.user), name(carrier.application)}};
    context.origin.fillFrom(originIn(text));
    context.origin.fillFrom({hostIn(around)});
    // The record's field may be either's: jsonlog's is the server's.
    const QString field = textOf(carrier.time);
    for (const auto& [place, source] : {std::pair{&text, TimeSource::Server},
                                        {&field, TimeSource::Server},
                                        {&field, TimeSource::Carrier},
                                        {&around, TimeSource::Carrier},
                                        {&around, TimeSource::Server}}) {
        if (!context.time && !place->isEmpty())
            context.time = timeIn(*place, source);
    }
    // %t has whole seconds, and the record may have the same time more exactly.
    if (const auto exact = text.isEmpty() || field.isEmpty() ? std::nullopt : timeIn(field, TimeSource::Server);
        exact && std::chrono::floor<std::chrono::seconds>(*exact) == context.time)
        context.time = exact;
    if (!context.time)
        context.time = epochTimeOf(carrier.time);
    if (!context.time)
        context.time = syslogTimeIn(around, context.assumption);
    if (!context.time)
        context.assumption = "the log gives no time, so the present is assumed. Put %m in log_line_prefix.";
    return context;
}

PlanOrigin LogPrefixReader::originIn(const QString& prefix) const
{
    static const QRegularExpression userAtDatabase(R"((?:^|[\s:,(])(?<user>[\w.$-]+)@(?<database>[\w.$-]+))",
                                                   QRegularExpression::UseUnicodePropertiesOption);
    // An application's name may have spaces.
    static const QRegularExpression labelled(
        R"(\b(?:(?:db|dbname|database)=(?<database>[^\s,;]*)|(?:user|usr)=(?<user>[^\s,;]*))"
        R"(|(?:app|application|application_name)=(?<application>.*?)(?=[,;]| *\w+=| *[A-Z]+: |$)))");
    const auto originOf = [](const QRegularExpressionMatch& match) {
        return PlanOrigin{{},
                          knownName(match.captured("database")),
                          knownName(match.captured("user")),
                          knownName(match.captured("application"))};
    };
    if (m_linePrefix)
        return originOf(m_linePrefix->match(prefix));
    PlanOrigin origin;
    if (prefix.contains('=')) {
        for (const QRegularExpressionMatch& match : labelled.globalMatch(prefix))
            origin.fillFrom(originOf(match));
    }
    if (prefix.contains('@') && !origin.user)
        origin.fillFrom(originOf(userAtDatabase.match(prefix)));
    return origin;
}

std::optional<Timestamp> LogPrefixReader::timeIn(const QString& text, TimeSource source)
{
    // %m and %t; %n.
    static const QRegularExpression calendar(
        R"((\d{4})-(\d\d)-(\d\d)[ T](\d\d):(\d\d):(\d\d)(?:\.(\d{1,3})\d*)? ?)"
        R"(([+-]\d\d(?::?\d\d)?|(?:GMT|UTC)[+-]\d\d?(?= |$)|[A-Z][A-Za-z]{0,4}(?![a-z]))?)");
    static const QRegularExpression epoch(R"((?<![\w.])\d{10}\.\d{3}(?![\w.]))");

    // Of several times the latest is the line's own: %s is the session's start.
    std::optional<Timestamp> time;
    for (const QRegularExpressionMatch& match : calendar.globalMatch(text)) {
        const QString zone = match.captured(8);
        // The server writes a space before the hour, and always a zone.
        const bool isServers = text[match.capturedEnd(3)] == ' ' && !zone.isEmpty();
        if (isServers != (source == TimeSource::Server))
            continue;
        const Timestamp local = localTimeOf(match);
        if (zone.isEmpty() && !m_zone.isValid())
            throw ambiguousZone("no zone");
        const int offset = zone.isEmpty() ? offsetInNamedZone(local) : zone == "Z" ? 0 : offsetOf(zone, local);
        time = std::max(time, std::optional(local - std::chrono::seconds(offset)));
    }
    if (const QRegularExpressionMatch match = epoch.match(text); match.hasMatch())
        time = std::max(time, epochTimeOf(view(match.captured().toLatin1())));
    return time;
}

std::optional<Timestamp> LogPrefixReader::syslogTimeIn(const QString& text, QString& assumption) const
{
    static const QRegularExpression traditional(R"(^(?:<\d+>)?([A-Z][a-z]{2}) +(\d\d?) (\d\d:\d\d:\d\d))");
    const QRegularExpressionMatch match = traditional.match(text);
    const QTimeZone zone = m_zone.isValid() ? m_zone : QTimeZone::utc();
    // It has no year, and cannot be from the future, but for a clock's error or a wrong zone.
    const QDateTime latest = toDateTime(wallClock()).addDays(1);
    for (int year = latest.date().year(); match.hasMatch() && year > latest.date().year() - 5; --year) {
        const QDate date = QLocale::c().toDate(
            match.captured(1) + ' ' + match.captured(2) + ' ' + QString::number(year), "MMM d yyyy");
        if (const QDateTime time(date, QTime::fromString(match.captured(3)), zone); time.isValid() && time <= latest) {
            assumption =
                QString(
                    "syslog's time has no year and no zone, so %1 and %2 are assumed. --log-timezone sets the zone.")
                    .arg(year)
                    .arg(QString::fromLatin1(zone.id()));
            return fromEpochMillis(time.toMSecsSinceEpoch());
        }
    }
    return std::nullopt;
}

int LogPrefixReader::offsetInNamedZone(Timestamp local) const
{
    const QDateTime time = toDateTime(local);
    return QDateTime(time.date(), time.time(), m_zone).offsetFromUtc();
}

int LogPrefixReader::offsetOf(const QString& zoneName, Timestamp local)
{
    if (zoneName.startsWith("UTC") || zoneName.startsWith("GMT")) {
        // With log_timezone = 'GMT+3', the server writes plain GMT after a time that is three hours behind.
        const bool isFixed = m_zone.isValid() && (m_zone.id().startsWith("Etc/GMT") || m_zone.id().startsWith("UTC"));
        if (isFixed || (zoneName.size() > 3 && m_zone.isValid()))
            return offsetInNamedZone(local);
        if (zoneName.size() > 3)
            throw ambiguousZone("the zone " + zoneName +
                                ", which is west of Greenwich to POSIX and east of it to others");
        return 0;
    }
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
    if (m_zone.isValid())
        throw ambiguousZone("the zone " + zoneName + ", which is not one of " + m_zone.id() + "'s");
    throw ambiguousZone("the zone " + zoneName +
                        (zones.isEmpty() ? ", which is not known"
                                         : ", which is ambiguous: it is used in " + zones.values().join(" and ")));
}

} // namespace forebay::capture
