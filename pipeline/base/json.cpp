#include "base/json.h"

#include "base/failure.h"

#include <QJsonDocument>

namespace forebay {

QByteArray toJsonText(const QJsonValue& value)
{
    if (value.isObject())
        return QJsonDocument(value.toObject()).toJson(QJsonDocument::Compact);
    // QJsonDocument writes only objects and arrays.
    return QJsonDocument(QJsonArray{value}).toJson(QJsonDocument::Compact).sliced(1).chopped(1);
}

QJsonObject parseJsonObject(const QByteArray& text, const QString& what, const QString& field)
{
    QJsonParseError error{};
    const QJsonDocument document = QJsonDocument::fromJson(text, &error);
    if (error.error != QJsonParseError::NoError)
        throw Failure::invalid(
            field,
            QString("%1 is not JSON: %2 at byte %3.").arg(what, error.errorString(), QString::number(error.offset)));
    if (!document.isObject())
        throw Failure::invalid(field, what + " must be a JSON object.");
    return document.object();
}

QJsonObject merged(QJsonObject earlier, const QJsonObject& later)
{
    for (auto field = later.begin(); field != later.end(); ++field)
        earlier.insert(field.key(), field.value());
    return earlier;
}

} // namespace forebay
