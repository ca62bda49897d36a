#include "base/bytes.h"
#include "base/date_time.h"
#include "base/json.h"
#include "harness/properties.h"
#include "harness/suites.h"
#include "protocol/dead_letters.h"
#include "protocol/jobs.h"
#include "unit/protocol_shape.h"

namespace forebay::test {

class ProtocolTest : public QObject
{
    Q_OBJECT

    static QString randomText(Random& random)
    {
        // With what the writer looks for before it puts a comma.
        static const QStringList parts = {"a", "{",  "[", ":", ",", "\"", "\\", "\n", QString(QChar::Null),
                                          "é", "😀", " "};
        QString text;
        for (int length = random.bounded(4); length > 0; --length)
            text += parts[random.bounded(parts.size())];
        return text;
    }

    static QJsonValue randomString(const Shape& shape, Random& random)
    {
        if (!shape.enumerators.isEmpty())
            return shape.enumerators[random.bounded(shape.enumerators.size())];
        if (shape.isTime)
            return formatTime(fromEpochMillis(random.bounded(qint64(1) << 42)));
        return shape.isBase64 ? QString(randomText(random).toUtf8().toBase64()) : randomText(random);
    }

    static QJsonValue randomValue(const Shape& shape, Random& random)
    {
        if (shape.isNullable && random.bounded(3) == 0)
            return {};
        if (shape.type == "boolean")
            return random.bounded(2) == 1;
        if (shape.type == "integer")
            return shape.bounds.value_or(std::pair(-500, 0)).first + random.bounded(1000);
        if (shape.type == "number")
            return random.generate() / 7.0;
        if (shape.type == "string")
            return randomString(shape, random);

        QJsonObject object;
        for (size_t at = 0; const QString& name : shape.fieldNames) {
            if (const Shape& field = shape.parts[at++]; !field.isOptional || random.bounded(2) == 1)
                object[name] = randomValue(field, random);
        }
        QJsonArray array;
        for (int count = shape.fieldNames.isEmpty() ? random.bounded(3) : 0; count > 0; --count) {
            array += shape.parts.empty() ? randomText(random) : randomValue(shape.parts[0], random);
            object[randomText(random)] = array.last();
        }
        return shape.type == "array" ? QJsonValue(array) : object;
    }

    template <typename T>
    static void survivesTheRoundTrip()
    {
        checkProperty(100, [](Random& random) {
            const QJsonObject json = randomValue(shapeOf<T>(), random).toObject();
            RC_ASSERT(toJsonText(protocol::encodeObject(protocol::decode<T>(json))) == toJsonText(json));
            RC_ASSERT(protocol::encode(protocol::decodeBody<T>(json)) == protocol::encode(protocol::decode<T>(json)));
        });
    }

    static QString refusalOf(const QByteArray& replay)
    {
        try {
            protocol::decodeBody<protocol::ReplayRequest>(protocol::objectIn(replay));
        } catch (const Failure& failure) {
            return failure.field() + ": " + failure.message();
        }
        return {};
    }

private Q_SLOTS:
    void whatIsWrittenIsReadBack()
    {
        survivesTheRoundTrip<protocol::List<protocol::Job>>();
        survivesTheRoundTrip<protocol::DeadLetterGroupList>();
        survivesTheRoundTrip<protocol::ExportPage>();
        survivesTheRoundTrip<protocol::ReplayRequest>();
    }

    void aFilterIsTheSameInAQuery()
    {
        checkProperty(100, [](Random& random) {
            using Filter = protocol::DeadLetterFilter;
            const auto filter = protocol::decode<Filter>(randomValue(shapeOf<Filter>(), random).toObject());
            RC_ASSERT(protocol::encode(protocol::decodeQuery<Filter>(protocol::encodeQuery(filter))) ==
                      protocol::encode(filter));
        });
    }

    void aWrongRequestNamesItsField()
    {
        QCOMPARE(refusalOf(R"({"filter": {}, "rate": null, "dry_run": null})"), "");
        QCOMPARE(refusalOf(R"({"rate": 1.5})"), "rate: rate must be a whole number from 1 to 1000000.");
        QCOMPARE(refusalOf(R"({"as_of": "1"})"), "as_of: as_of must be a whole number, 0 or more.");
        QCOMPARE(refusalOf(R"({"dry_run": "yes"})"), "dry_run: dry_run must be true or false.");
        QCOMPARE(refusalOf(R"({"ids": [1]})"), "ids: ids must be an array of strings.");
        QCOMPARE(refusalOf(R"({"filter": []})"), "filter: filter must be an object.");
        QCOMPARE(refusalOf(R"({"filter": {"state": "new"}})"),
                 "state: state must be open, replayed, discarded, resolved or all.");
        QVERIFY(refusalOf(R"({"filter": {"sauce": "a"}})").startsWith(R"(sauce: "sauce" is not known here.)"));
        // Neither may pass for a filter that is left out.
        QVERIFY(refusalOf(R"({"filter": {"since": ""}})").startsWith("since: since is empty."));
        QVERIFY(refusalOf(R"({"filter": {"reason": null}})").startsWith("reason: reason is empty."));
    }

    void aReplyOfAnotherReleaseIsRead()
    {
        const auto job =
            protocol::decode<protocol::Job>(R"({"id": "a", "status": "PAUSED", "attempts": "two", "new": 1})");
        QCOMPARE(job.id, "a");
        QCOMPARE(job.status, unknownEnumerator<protocol::JobStatus>());
        QCOMPARE(nameOf(job.status), "unknown");
        QCOMPARE(job.attempts, 0);
    }

    void aTraceparentWithShortIdsIsRefused()
    {
        const QByteArray whole = "00-" + QByteArray(32, 'a') + '-' + QByteArray(16, 'b') + "-01";
        QVERIFY(TraceContext::parse(view(whole)));
        QVERIFY(!TraceContext::parse(view(QByteArray("00-0a--").leftJustified(53, '!') + "01")));
    }

    void aTimeIsReadAsQtReadsIt()
    {
        checkProperty(500, [](Random& random) {
            const Timestamp time = fromEpochMillis(random.bounded(qint64(1) << 43));
            const int offsetSeconds = 60 * (random.bounded(28 * 60) - 14 * 60);
            QByteArray text = toDateTime(time).toOffsetFromUtc(offsetSeconds).toString(Qt::ISODateWithMs).toLatin1();
            RC_ASSERT(parseTime(view(text), TimeSyntax::Rfc3339) == time);
            RC_ASSERT(!parseTime(view(text.chopped(1 + random.bounded(6))), TimeSyntax::Rfc3339));
            text.replace('T', ' ').replace('.', ',');
            RC_ASSERT(parseTime(view(text), TimeSyntax::Iso8601) == time);
            RC_ASSERT(!isDateTime(view(text)));
        });
        for (const char* typed : {"2026-01-31T09:30+01", "2026-01-31t09:30:00+0100", "2026-01-31T08:30z",
                                  "2026-01-31T09:30+1", "2026-01-30T24:00-08:30", "2026-01-31T09+00:30"})
            QCOMPARE(parseTime(typed, TimeSyntax::Iso8601),
                     parseTime("2026-01-31T08:30:00Z", TimeSyntax::Rfc3339).value());
        for (const char* wrong : {"", "2026-01-31", "2026-01-31T09:30:00", "2026-02-30T09:30Z", "2026-01-31T09:30:60Z",
                                  "2026-01-31T24:00:01Z"})
            QVERIFY2(!parseTime(wrong, TimeSyntax::Iso8601), wrong);
    }
};

const bool protocolTest = registered<ProtocolTest>();

} // namespace forebay::test

#include "protocol_test.moc"
#include "telemetry/tracer.h"
