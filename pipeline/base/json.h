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

template <typename Range, typename Convert>
QJsonArray toJsonArray(const Range& range, Convert convert)
{
    QJsonArray array;
    for (const auto& element : range)
        array.append(std::invoke(convert, element));
    return array;
}

// Typed access to a user's document. Absent and null are the same; a value of another type throws a Failure.
class JsonFields
{
public:
    // Also throws if `object` has a field that is not `known`: a misspelt filter must not match everything.
    JsonFields(QJsonObject object, const QStringList& known);
    explicit JsonFields(QJsonObject object) : m_object(std::move(object)) {}

    // Throws if one of `names` is there but empty: an unset variable in a script must not widen a filter to everything.
    void refuseEmpty(const QStringList& names) const;

    bool has(const QString& name) const;
    QString text(const QString& name) const;
    QStringList texts(const QString& name) const;
    QJsonObject object(const QString& name) const;
    bool flag(const QString& name) const;
    std::optional<qint64> integer(const QString& name, qint64 least, qint64 most) const;

private:
    QJsonValue typed(const QString& name, QJsonValue::Type type, const QString& typeName) const;

    QJsonObject m_object;
};

struct Page
{
    qint64 limit = 0;
    qint64 offset = 0;

    QJsonObject wrap(const QJsonArray& items, qint64 total) const
    {
        return {{"items", items}, {"total", total}, {"limit", limit}, {"offset", offset}};
    }
    QJsonObject cutFrom(const QJsonArray& all) const;
};

} // namespace forebay
