// Messages to and from JSON and query strings.
#pragma once

#include "protocol/json_reader.h"
#include "protocol/json_writer.h"

#include <QMap>

namespace forebay::protocol {

// The parameters of a query string, decoded.
using Query = QMap<QString, QString>;

// Empty unless `text` is a JSON object.
QJsonObject objectIn(const QByteArray& text);
QJsonObject objectOf(const Query& query);
Query queryOf(const QJsonObject& object);

template <Message T>
QByteArray encode(const T& message)
{
    JsonWriter writer;
    writer.write(message);
    return writer.take();
}

template <Message T>
QJsonObject encodeObject(const T& message)
{
    return objectIn(encode(message));
}

template <Message T>
Query encodeQuery(const T& message)
{
    return queryOf(encodeObject(message));
}

// For what a gateway wrote: a reply, a row or a file. It never throws.
template <Message T>
T decode(const QJsonObject& object)
{
    T message{};
    JsonReader(JsonReader::Source::Reply).read(object, {}, message);
    return message;
}

template <Message T>
T decode(const QByteArray& text)
{
    return decode<T>(objectIn(text));
}

// These two are for what a user wrote. They throw a Failure that names the field at fault.
template <Message T>
T decodeBody(const QJsonObject& body)
{
    T message{};
    JsonReader(JsonReader::Source::Body).read(body, {}, message);
    return message;
}

// Passes over other parameters, which may belong to another struct.
template <Message T>
T decodeQuery(const Query& query)
{
    T message{};
    JsonReader(JsonReader::Source::Query).read(objectOf(query), {}, message);
    return message;
}

} // namespace forebay::protocol
