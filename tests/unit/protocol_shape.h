// What a type of pipeline/protocol looks like on the wire, in a form that a test can walk.
#pragma once

#include "protocol/codec.h"

namespace forebay::test {

struct Shape
{
    // As JSON Schema names it.
    QString type;
    bool isTime = false;
    bool isBase64 = false;
    bool isNullable = false;
    bool isOptional = false;
    std::optional<std::pair<qint64, qint64>> bounds;
    QStringList enumerators;
    // Of a struct.
    QStringList fieldNames;
    // One for each field of a struct; or the one of an array's items or a map's values.
    std::vector<Shape> parts;
};

template <typename T>
Shape shapeOf();

inline Shape shapeOf(const bool*)
{
    return {"boolean"};
}
inline Shape shapeOf(const int*)
{
    return {"integer"};
}
inline Shape shapeOf(const qint64*)
{
    return {"integer"};
}
inline Shape shapeOf(const double*)
{
    return {"number"};
}
inline Shape shapeOf(const QString*)
{
    return {"string"};
}
inline Shape shapeOf(const Timestamp*)
{
    return {.type = "string", .isTime = true};
}
inline Shape shapeOf(const protocol::Base64*)
{
    return {.type = "string", .isBase64 = true};
}
inline Shape shapeOf(const QJsonObject*)
{
    return {"object"};
}
inline Shape shapeOf(const QStringList*)
{
    return {.type = "array", .parts = {{"string"}}};
}

template <qint64 Least, qint64 Most>
Shape shapeOf(const protocol::Bounded<Least, Most>*)
{
    return {.type = "integer", .bounds = std::pair(Least, Most)};
}

template <NamedEnum Enum>
Shape shapeOf(const Enum*)
{
    return {.type = "string", .enumerators = namesOf(Enum())};
}

template <typename T>
Shape shapeOf(const protocol::Nullable<T>*)
{
    Shape shape = shapeOf<T>();
    shape.isNullable = true;
    return shape;
}

template <typename T>
Shape shapeOf(const protocol::Optional<T>*)
{
    Shape shape = shapeOf<T>();
    shape.isOptional = true;
    return shape;
}

template <typename T>
Shape shapeOf(const std::vector<T>*)
{
    return {.type = "array", .parts = {shapeOf<T>()}};
}

template <typename T>
Shape shapeOf(const std::map<QString, T>*)
{
    return {.type = "object", .parts = {shapeOf<T>()}};
}

template <protocol::Message T>
Shape shapeOf(const T*)
{
    Shape shape{"object"};
    protocol::forEachField<T>([&]<typename Value, typename Owner>(QLatin1String name, Value Owner::*) {
        shape.fieldNames += name;
        shape.parts.push_back(shapeOf<Value>());
    });
    return shape;
}

template <typename T>
Shape shapeOf()
{
    return shapeOf(static_cast<const T*>(nullptr));
}

} // namespace forebay::test
