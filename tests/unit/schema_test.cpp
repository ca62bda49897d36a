#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "gate/schema.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "scan/json_text.h"
#include "scan/scanner.h"

#include <QDir>
#include <QRegularExpression>

namespace forebay::test {

class SchemaTest : public QObject
{
    Q_OBJECT

    // On only as much of the value as the gate would build.
    static bool accepts(const Schema& schema, std::string_view json)
    {
        Scanner scanner;
        return !scanner.scanWhole(json, schema.levels()).fault && !schema.check(scanner.value(), std::ssize(json));
    }

    // As text, so that the cases' numbers are not rewritten.
    static std::vector<std::string_view> itemsOf(std::string_view array)
    {
        std::vector<std::string_view> items;
        for (size_t at = array.find('[') + 1, end = 0; at < array.rfind(']'); at = end + 1) {
            end = endOfValue(array, at);
            items.push_back(trimmed(array.substr(at, end - at)));
        }
        return items;
    }

    struct Score
    {
        int passed = 0;
        int refused = 0;
        QStringList failed;

        void add(const QString& path)
        {
            static const QRegularExpression byName(
                R"((\$dynamicRef|\$dynamicAnchor|unevaluatedItems|unevaluatedProperties|pattern\w*) is not supported)"
                R"(|\$ref names another document|\$schema must be)");
            const QByteArray file = readFile(path);
            for (const std::string_view group : itemsOf(view(file))) {
                const std::vector<std::string_view> cases = itemsOf(memberValue(group, "tests"));
                try {
                    const Schema schema(copyOf(memberValue(group, "schema")));
                    for (const std::string_view each : cases) {
                        if (accepts(schema, memberValue(each, "data")) == (memberValue(each, "valid") == "true"))
                            ++passed;
                        else
                            failed += textOf(memberValue(each, "description"));
                    }
                } catch (const Failure& failure) {
                    refused += int(cases.size());
                    if (!failure.message().contains(byName))
                        failed += path + ": " + failure.message();
                }
            }
        }
    };

private Q_SLOTS:
    void passesThePublicSuite()
    {
        const QDir suite(extraDataPath("json-schema-test-suite/tests/draft2020-12"));
        if (!suite.exists())
            QSKIP("NOT TESTED: the JSON Schema test suite is not here; see TEST_DATA_DIR in CONTRIBUTING.md");
        Score required;
        for (const QFileInfo& file : suite.entryInfoList({"*.json"}))
            required.add(file.filePath());
        Score dateTimes;
        dateTimes.add(suite.filePath("optional/format/date-time.json"));
        qInfo() << "required:" << required.passed << "passed," << required.refused
                << "refused by name; date-time:" << dateTimes.passed << "passed";
        // That case wants formats to be ignored, and we enforce this one.
        QCOMPARE(required.failed.join('\n'), R"("invalid date-time string is only an annotation by default")");
        QCOMPARE(dateTimes.failed.join('\n'), "");
        QVERIFY(required.passed > 900 && dateTimes.passed > 20);
    }

    void lookingOnlyAsDeepAsNeededChangesNoVerdict()
    {
        const auto randomSchema = [](Random& random) {
            QByteArray schema = QByteArrayList{R"({"minProperties":2})", R"({"const":[]})", R"({"type":"object"})",
                                               R"({"maxItems":1})", R"({"uniqueItems":true})"}[random.bounded(5)];
            for (int wraps = random.bounded(4); wraps > 0; --wraps)
                schema = QByteArrayList{R"({"items":%})", R"({"additionalProperties":%})", R"({"not":%})",
                                        R"({"contains":%})", R"({"anyOf":[%,{"type":"null"}]})"}[random.bounded(5)]
                             .replace("%", schema);
            return schema;
        };
        checkProperty(2000, [&](Random& random) {
            const Schema schema(randomSchema(random));
            const QByteArray value = randomJson(random, 5);
            Scanner whole;
            const bool expected =
                !whole.scanWhole(view(value), 100).fault && !schema.check(whole.value(), value.size());
            RC_ASSERT(accepts(schema, view(value)) == expected);
        });
    }

    void patternsMeanWhatEcmaScriptMeans()
    {
        QVERIFY(accepts(Schema(R"({"pattern":"^\\u00e9\\s$"})"), R"("é\u00a0")"));
        QVERIFY(!accepts(Schema(R"({"pattern":"^a.$"})"), R"("a\r")"));
        QVERIFY(!accepts(Schema(R"({"pattern":"^[0-9a-f]+$"})"), R"("abc\n")"));
    }

    void whatCannotBeCheckedIsRefusedAtLoad()
    {
        for (const char* text :
             {R"({"$ref":"#"})", R"({"allOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"not":{"$ref":"#"}}}})",
              R"({"$ref":"https://example.test/s"})", R"({"items":{"unevaluatedItems":false}})",
              R"re({"pattern":"(a)\\1"})re", R"({"minLength":-1})", R"({"type":"text"})", R"({"items":[{}]})", "[]",
              "{"})
            QVERIFY_THROWS_EXCEPTION(Failure, Schema{text});
    }
};

const bool schemaTest = registered<SchemaTest>();

} // namespace forebay::test

#include "schema_test.moc"
