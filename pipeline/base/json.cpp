#include "base/json.h"

#include "base/failure.h"
#include "base/format.h"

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

JsonFields::JsonFields(QJsonObject object, const QStringList& known) : m_object(std::move(object))
{
    for (const QString& name : m_object.keys()) {
        if (!known.contains(name))
            throw Failure::invalid(name, QString("\"%1\" is not known here. Known are: %2.")
                                             .arg(escapeControls(elided(name, 64)), known.join(", ")));
    }
}

void JsonFields::refuseEmpty(const QStringList& names) const
{
    for (const QString& name : names) {
        if (m_object.contains(name) && text(name).isEmpty())
            throw Failure::invalid(name, name + " is empty. Give it a value, or leave it out.");
    }
}

bool JsonFields::has(const QString& name) const
{
    return !m_object[name].isNull() && !m_object[name].isUndefined();
}

QJsonValue JsonFields::typed(const QString& name, QJsonValue::Type type, const QString& typeName) const
{
    if (has(name) && m_object[name].type() != type)
        throw Failure::invalid(name, name + " must be " + typeName + ".");
    return m_object[name];
}

QString JsonFields::text(const QString& name) const
{
    return typed(name, QJsonValue::String, "a string").toString();
}

QStringList JsonFields::texts(const QString& name) const
{
    QStringList texts;
    const QJsonArray array = typed(name, QJsonValue::Array, "an array of strings").toArray();
    for (const QJsonValue element : array) {
        if (!element.isString())
            throw Failure::invalid(name, name + " must be an array of strings.");
        texts += element.toString();
    }
    return texts;
}

QJsonObject JsonFields::object(const QString& name) const
{
    return typed(name, QJsonValue::Object, "an object").toObject();
}

bool JsonFields::flag(const QString& name) const
{
    return typed(name, QJsonValue::Bool, "true or false").toBool();
}

std::optional<qint64> JsonFields::integer(const QString& name, qint64 least, qint64 most) const
{
    if (!has(name))
        return std::nullopt;
    const qint64 value = m_object[name].toInteger(least - 1);
    if (value < least || value > most)
        throw Failure::invalid(name,
                               QString("%1 must be a whole number from %2 to %3.").arg(name).arg(least).arg(most));
    return value;
}

QJsonObject Page::cutFrom(const QJsonArray& all) const
{
    QJsonArray items;
    for (qint64 i = offset; i < all.size() && items.size() < limit; ++i)
        items.append(all[i]);
    return wrap(items, all.size());
}

} // namespace forebay
