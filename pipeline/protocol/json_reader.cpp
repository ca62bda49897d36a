#include "protocol/json_reader.h"

#include "base/bytes.h"
#include "base/date_time.h"
#include "base/format.h"

namespace forebay::protocol {
namespace {

constexpr qint64 noLimit = std::numeric_limits<qint64>::max();

const char* typeInWords(QJsonValue::Type type)
{
    switch (type) {
    case QJsonValue::Bool:
        return "true or false";
    case QJsonValue::Double:
        return "a number";
    case QJsonValue::String:
        return "a string";
    case QJsonValue::Array:
        return "an array";
    default:
        return "an object";
    }
}

QString rangeInWords(qint64 least, qint64 most)
{
    if (most != noLimit)
        return QString("a whole number from %1 to %2").arg(least).arg(most);
    return least == -noLimit ? "a whole number" : QString("a whole number, %1 or more").arg(least);
}

} // namespace

Failure emptyField(const QString& name)
{
    return Failure::invalid(name, name + " is empty. Give it a value, or leave it out.");
}

void JsonReader::refuseUnknown(const QStringList& given, const QByteArrayList& known)
{
    for (const QString& name : given) {
        if (!known.contains(name.toUtf8()))
            throw Failure::invalid(name, QString("\"%1\" is not known here. Known are: %2.")
                                             .arg(escapeControls(elided(name, 64)), QString(known.join(", "))));
    }
}

void JsonReader::refuse(const QJsonValue& json, QLatin1String name, const QString& expected) const
{
    if (m_source == Source::Reply)
        return;
    throw json == "" ? emptyField(name) : Failure::invalid(name, name + " must be " + expected + '.');
}

bool JsonReader::isAbsent(const QJsonValue& json, bool isText) const
{
    return json.isNull() || json.isUndefined() || (m_source == Source::Query && !isText && json == "");
}

const QJsonValue& JsonReader::checked(const QJsonValue& json, QLatin1String name, QJsonValue::Type type) const
{
    if (json.type() != type && !isAbsent(json))
        refuse(json, name, typeInWords(type));
    return json;
}

qint64 JsonReader::integerIn(const QJsonValue& json, QLatin1String name, qint64 least, qint64 most) const
{
    qint64 number = json.toInteger(least - 1);
    if (m_source == Source::Query) {
        bool isNumber = false;
        const qint64 parsed = json.toString().toLongLong(&isNumber);
        number = isNumber ? parsed : number;
    }
    if (number >= least && number <= most)
        return number;
    refuse(json, name, rangeInWords(least, most));
    return 0;
}

qsizetype JsonReader::indexIn(const QJsonValue& json, QLatin1String name, const QStringList& names) const
{
    if (const std::optional<qsizetype> index = indexOfName(names, json.toString()))
        return *index;
    refuse(json, name, names.first(names.size() - 1).join(", ") + " or " + names.last());
    return names.size(); // see unknownEnumerator()
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, bool& value) const
{
    value = checked(json, name, QJsonValue::Bool).toBool(value);
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, int& value) const
{
    if (!isAbsent(json))
        value = int(integerIn(json, name, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, qint64& value) const
{
    if (!isAbsent(json))
        value = integerIn(json, name, -noLimit, noLimit);
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, double& value) const
{
    value = checked(json, name, QJsonValue::Double).toDouble(value);
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, QString& value) const
{
    value = checked(json, name, QJsonValue::String).toString(value);
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, QStringList& values) const
{
    const QJsonArray array = json.toArray();
    const auto isString = [](const QJsonValue& element) { return element.isString(); };
    if (!isAbsent(json) && (!json.isArray() || !std::ranges::all_of(array, isString)))
        refuse(json, name, "an array of strings");
    for (const QJsonValue element : array)
        values += element.toString();
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, Timestamp& value) const
{
    // In a query string, the plus of an offset arrives as a space.
    constexpr qsizetype dateAndSeparator = 11;
    QByteArray text = json.toString().toUtf8();
    std::ranges::replace(text.begin() + std::min(text.size(), dateAndSeparator), text.end(), ' ', '+');
    const std::optional<Timestamp> time = parseTime(view(text), TimeSyntax::Iso8601);
    // Outside these years it could not be written again, and a filter would lose its bound.
    using namespace std::chrono;
    if (time && time >= sys_days(1y / January / 1) && time < sys_days(10000y / January / 1))

        value = *time;
    else
        refuse(json, name, "an RFC 3339 time with a zone, such as 2026-01-31T09:30:00Z");
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, Base64& value) const
{
    value.bytes = QByteArray::fromBase64(checked(json, name, QJsonValue::String).toString().toLatin1());
}

void JsonReader::read(const QJsonValue& json, QLatin1String name, QJsonObject& value) const
{
    value = checked(json, name, QJsonValue::Object).toObject();
}

} // namespace forebay::protocol
