// Holds the structs of pipeline/protocol against schemas/openapi.json: names, types, nulls, bounds and enumerators.
#include "base/files.h"
#include "base/json.h"
#include "harness/suites.h"
#include "protocol/error.h"
#include "unit/protocol_operations.h"

namespace forebay::test {

class SchemaComparison
{
public:
    // In a request, null may stand for absent, and the document may be stricter than the struct.
    enum class Direction { Request, Reply };

    const QJsonObject document = protocol::objectIn(readFile(":/openapi.json"));
    QStringList differences;

    QJsonObject resolved(const QJsonValue& node) const
    {
        if (node["anyOf"].isArray()) // only ever a reference or null
            return merged(resolved(node["anyOf"][0]), {{"nullable", true}});
        if (!node["$ref"].isString())
            return node.toObject();
        QJsonValue target = document;
        for (const QString& step : node["$ref"].toString().split('/').mid(1))
            target = std::as_const(target)[step];
        return resolved(target);
    }

    void compare(const Shape& shape, const QJsonValue& node, const QString& path, Direction direction)
    {
        const QJsonObject schema = resolved(node);
        QStringList types = schema["type"].toVariant().toStringList();
        const bool allowsNull = types.removeOne("null") || schema["nullable"].toBool();
        expect(types.isEmpty() || types == QStringList{shape.type}, path, "is of type " + shape.type);
        expect(direction == Direction::Request || allowsNull == shape.isNullable || (allowsNull && shape.isOptional),
               path, "differs on null");
        expect((schema["format"] == "date-time") == shape.isTime, path, "differs on being a time");
        if (shape.bounds)
            compareBounds(*shape.bounds, schema, path);
        compareEnumerators(shape, schema, path, direction);

        if (!shape.fieldNames.isEmpty())
            compareFields(shape, schema, path, direction);
        else if (shape.type == "array")
            compare(shape.parts[0], schema["items"], path + "[]", direction);
        else if (!shape.parts.empty() && schema["additionalProperties"].isObject())
            compare(shape.parts[0], schema["additionalProperties"], path + ".*", direction);
    }

private:
    void expect(bool holds, const QString& path, const QString& otherwise)
    {
        if (!holds)
            differences += path + ' ' + otherwise;
    }

    void compareBounds(std::pair<qint64, qint64> bounds, const QJsonObject& schema, const QString& path)
    {
        const auto [least, most] = bounds;
        expect(schema["minimum"].toInteger(least) == least, path, "has another minimum");
        if (most != std::numeric_limits<qint64>::max())
            expect(schema["maximum"].toInteger() == most, path, "has another maximum");
    }

    // A set that may grow is listed as examples.
    void compareEnumerators(const Shape& shape, const QJsonObject& schema, const QString& path, Direction direction)
    {
        QStringList listed = schema[schema.contains("enum") ? "enum" : "examples"].toVariant().toStringList();
        if (listed.isEmpty() || (shape.enumerators.isEmpty() && !schema.contains("enum")))
            return;
        QStringList own = shape.enumerators;
        own.removeAll(nameOf(protocol::SchemaSource::Draft));
        if (direction == Direction::Request)
            own.removeIf([&](const QString& name) { return !listed.contains(name); });
        listed.sort();
        own.sort();
        expect(own == listed, path, "has the values " + own.join(' '));
    }

    void compareFields(const Shape& shape, const QJsonObject& schema, const QString& path, Direction direction)
    {
        QJsonObject properties = schema["properties"].toObject();
        for (size_t at = 0; const QString& name : shape.fieldNames) {
            const Shape& field = shape.parts[at++];
            const QString fieldPath = path + '.' + name;
            const bool isRequired = schema["required"].toArray().contains(name);
            expect(properties.contains(name), fieldPath, "is not in the document");
            expect(!(isRequired && field.isOptional), fieldPath, "is required");
            if (properties.contains(name))
                compare(field, properties.take(name), fieldPath, direction);
        }
        expect(properties.isEmpty(), path, "lacks " + properties.keys().join(", "));
    }
};

class OpenApiTest : public QObject
{
    Q_OBJECT

    using Direction = SchemaComparison::Direction;

    static void compareQuery(SchemaComparison& comparison, const std::vector<Shape>& structs,
                             const QJsonValue& operation, const QString& id)
    {
        QJsonObject documented;
        for (const QJsonValue each : operation["parameters"].toArray()) {
            if (const QJsonObject parameter = comparison.resolved(each); parameter["in"] == "query")
                documented[parameter["name"].toString()] = parameter["schema"];
        }
        Shape all{"object"};
        for (const Shape& each : structs) {
            all.fieldNames += each.fieldNames;
            all.parts.insert(all.parts.end(), each.parts.begin(), each.parts.end());
        }
        if (all.fieldNames.isEmpty() && !documented.isEmpty())
            comparison.differences += id + " has a query";
        comparison.compare(all, QJsonObject{{"properties", documented}}, id + " query", Direction::Request);
    }

    static void compareOperation(SchemaComparison& comparison, const protocol::OperationShapes& shapes,
                                 const QJsonValue& operation, const QString& id)
    {
        const auto jsonIn = [&](const QJsonValue& node) {
            return comparison.resolved(node).value("content")["application/json"]["schema"];
        };
        compareQuery(comparison, shapes.query, operation, id);
        if (shapes.body)
            comparison.compare(*shapes.body, jsonIn(operation["requestBody"]), id + " body", Direction::Request);
        const QJsonObject responses = operation["responses"].toObject();
        const QJsonValue reply = jsonIn(responses[responses.keys().constFirst()]);
        if (shapes.reply)
            comparison.compare(*shapes.reply, reply, id + " reply", Direction::Reply);
        else if (comparison.resolved(reply).contains("properties"))
            comparison.differences += id + " has a reply";
    }

private Q_SLOTS:
    void everyOperationIsAsDocumented()
    {
        SchemaComparison comparison;
        auto shapes = protocol::shapesByOperation();
        for (const QJsonValue path : comparison.document["paths"].toObject()) {
            for (const QJsonValue operation : path.toObject()) {
                const QString id = operation["operationId"].toString();
                if (id.isEmpty()) // the path's parameters
                    continue;
                QVERIFY2(shapes.contains(id), qPrintable(id + " is missing from unit/protocol_operations.h"));
                compareOperation(comparison, shapes.extract(id).mapped(), operation, id);
            }
        }
        QVERIFY(shapes.empty());
        comparison.compare(shapeOf<protocol::ErrorReply>(), comparison.document["components"]["schemas"]["Problem"],
                           "error", Direction::Reply);
        QVERIFY2(comparison.differences.isEmpty(), qPrintable('\n' + comparison.differences.join('\n')));
    }

    void aDifferenceWouldBeNoticed()
    {
        const std::vector<std::function<void(Shape&)>> faults = {
            [](Shape& event) { event.fieldNames[2] = "text"; },
            [](Shape& event) { event.fieldNames.removeLast(); },
            [](Shape& event) { event.parts[0].isTime = false; },
            [](Shape& event) { event.parts[1].enumerators[0] = "made"; },
            [](Shape& event) { event.parts[2].type = "integer"; },
            [](Shape& event) { event.parts[2].isNullable = true; },
            [](Shape& event) { event.parts[2].isOptional = true; },
        };
        for (const auto& fault : faults) {
            SchemaComparison comparison;
            Shape shape = shapeOf<protocol::JobEvent>();
            fault(shape);
            comparison.compare(shape, comparison.document["components"]["schemas"]["JobEvent"], "", Direction::Reply);
            QVERIFY(!comparison.differences.isEmpty());
        }
    }
};

const bool openApiTest = registered<OpenApiTest>();

} // namespace forebay::test

#include "openapi_test.moc"
