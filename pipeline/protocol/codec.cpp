#include "protocol/codec.h"

#include <QJsonDocument>

namespace forebay::protocol {

QJsonObject objectIn(const QByteArray& text)
{
    return QJsonDocument::fromJson(text).object();
}

QJsonObject objectOf(const Query& query)
{
    QJsonObject object;
    for (auto parameter = query.cbegin(); parameter != query.cend(); ++parameter)
        object[parameter.key()] = *parameter;
    return object;
}

Query queryOf(const QJsonObject& object)
{
    Query query;
    for (auto field = object.begin(); field != object.end(); ++field)
        query[field.key()] = field->isDouble() ? QString::number(field->toInteger()) : field->toString();
    return query;
}

} // namespace forebay::protocol
