// Forebay's own documents. Users' plans never pass through QJsonDocument, which would rewrite their numbers.
#pragma once

#include <QJsonArray>
#include <QJsonObject>

#include <optional>

namespace forebay {

QByteArray toJsonText(const QJsonValue& value);
// Throws a Failure that names `what` unless `text` is a JSON object.
QJsonObject parseJsonObject(const QByteArray& text, const QString& what, const QString& field = {});

inline QJsonValue textOrNull(const QString& text)
{
    return text.isEmpty() ? QJsonValue() : QJsonValue(text);
}

// Where both have a field, that of `later` counts.
QJsonObject merged(QJsonObject earlier, const QJsonObject& later);

template <typename Number>
QJsonValue numberOrNull(const std::optional<Number>& number)
{
    return number ? QJsonValue(*number) : QJsonValue();
}

} // namespace forebay
