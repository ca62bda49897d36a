#include "base/bytes.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "scan/json_text.h"
#include "scan/record_reader.h"

#include <boost/json/value.hpp>

namespace forebay::test {

class ScanTest : public QObject
{
    Q_OBJECT

    // Those that are not JSON come back with a question mark in front.
    static QByteArrayList piecesOf(const QByteArray& text, Random& random)
    {
        const auto readAll = [](RecordReader reader) {
            QByteArrayList pieces;
            while (const std::optional<ScannedRecord> scanned = reader.next())
                pieces += (scanned->scan.wellFormed ? "" : "?") + copyOf(scanned->text);
            return pieces;
        };
        Scanner scanner;
        const QByteArrayList whole = readAll({scanner, view(text)});
        return readAll({scanner, inPieces(view(text), random.generate(), 1 << random.bounded(8))}) == whole
                   ? whole
                   : QByteArrayList{"they differ when streamed"};
    }

    static QByteArrayList someRecords(Random& random, bool pretty)
    {
        QByteArrayList records;
        for (int count = 1 + random.bounded(5); count > 0; --count)
            records += pretty ? indented(view(randomObject(random))) : randomObject(random);
        return records;
    }

private Q_SLOTS:
    void everyFormGivesTheSameRecords()
    {
        checkProperty(400, [](Random& random) {
            const QByteArrayList records = someRecords(random, random.bounded(2) == 0);
            for (const char* between : {"\n", "\r\n\r\n", "", " \n  ", "\n\xEF\xBB\xBF"})
                RC_ASSERT(piecesOf(records.join(between), random) == records);
            for (const char* between : {",", ",\n", "\n, "})
                RC_ASSERT(piecesOf("[ " + records.join(between) + "\n]\n", random) == records);
        });
    }

    void aBadLineSpoilsNoNeighbour()
    {
        checkProperty(1000, [](Random& random) {
            QByteArrayList lines = someRecords(random, false);
            QByteArrayList expected = lines;
            const QByteArray whole = randomObject(random);
            const QByteArrayList bad = {whole.left(1 + random.bounded(whole.size() - 1)).trimmed(), whole + " x",
                                        "[INFO] started", "}", "x" + whole};
            const qsizetype at = random.bounded(lines.size() + 1);
            lines.insert(at, bad[random.bounded(bad.size())]);
            expected.insert(at, '?' + lines[at]);
            RC_ASSERT(piecesOf(lines.join('\n'), random) == expected);
        });
    }

    void aBrokenPrettyRecordIsOneRecord()
    {
        checkProperty(1000, [](Random& random) {
            QByteArrayList records = someRecords(random, true);
            QByteArrayList expected = records;
            const qsizetype at = random.bounded(records.size());
            QByteArrayList lines = records[at].split('\n');
            const qsizetype line = 1 + random.bounded(lines.size() - 2);
            if (const int fault = random.bounded(3); fault == 0)
                lines.resize(line + 1);
            else
                lines[line] += fault == 1 ? " oops" : " \"";
            records[at] = lines.join('\n');
            expected[at] = '?' + records[at];
            RC_ASSERT(piecesOf(records.join('\n'), random) == expected);
        });
    }

    void aPlanPastedAtTheMarginStaysInItsBrokenRecord()
    {
        checkProperty(300, [](Random& random) {
            QByteArrayList records = someRecords(random, true);
            QByteArrayList expected = records;
            const qsizetype at = random.bounded(records.size());
            const QByteArray head = "{\n  \"a\": 1 oops\n  \"plan\":";
            const QByteArrayList ends = {"\n}", ",\n  \"z\": 1\n}"};
            records[at] = random.bounded(3) == 0 ? head : head + '\n' + records[at] + ends[random.bounded(2)];
            expected[at] = '?' + records[at];
            RC_ASSERT(piecesOf(records.join('\n'), random) == expected);
        });
    }

    void halfOfASurrogatePairIsOneFaultHoweverItEnds()
    {
        for (const char* half : {"\\ud83d", "\\uD800 x", "\\ud800\\n", "\\ud800\\u0041", "\\udc00"}) {
            const QByteArray record = "[\"" + QByteArray(half) + "\"]";
            QCOMPARE(Scanner().scanWhole(view(record)).fault.value_or(Rejection()).reason, Reason::InvalidUtf8);
        }
    }

    void aBrokenElementOfAnArrayIsOneRecord()
    {
        checkProperty(500, [](Random& random) {
            QByteArrayList records = someRecords(random, random.bounded(2) == 0);
            QByteArrayList expected = records;
            const qsizetype at = random.bounded(records.size());
            expected[at] = '?' + records[at].insert(records[at].indexOf('"'), "oops ");
            RC_ASSERT(piecesOf("[\n" + records.join(records[0].contains('\n') ? ",\n" : ",") + "\n]", random) ==
                      expected);
        });
    }

    void bothParsersAgreeOnEveryRecord()
    {
        checkProperty(3000, [](Random& random) {
            QByteArray record = randomObject(random);
            if (random.bounded(2) == 0)
                record.insert(1 + random.bounded(record.size() - 1),
                              QByteArrayList{"\"", "0", "-", ",", "\xC3", "\t", R"(\ud800)", R"(\udc00)", "e",
                                             "\xED\xA0\x80"}[random.bounded(10)]);
            const int levels = 1 + random.bounded(4);
            Scanner onItsLine;
            Scanner afterSpace; // which simdjson is never given
            const Scan fast = onItsLine.scanWhole(view(record), levels);
            const Scan thorough = afterSpace.scanWhole(view(' ' + record), levels);
            RC_ASSERT(fast.fault.has_value() == thorough.fault.has_value());
            RC_ASSERT((fast.fault || onItsLine.value() == afterSpace.value()));
        });
    }

    void layoutNeverChangesATokenAndARepairNoOtherMember()
    {
        checkProperty(500, [](Random& random) {
            const QByteArray plan = randomJson(random, 4);
            RC_ASSERT(minified(view(indented(view(plan)))) == plan);

            const QByteArray pretty = indented(view(R"({"a":1,"plan":)" + plan + R"(,"z":2,"a":3})"));
            const QByteArray repaired = EnvelopePatch{{{"z", "[]"}, {"new", "null"}}, {"a"}}.applyTo(view(pretty));
            RC_ASSERT(minified(view(repaired)) == R"({"plan":)" + plan + R"(,"z":[],"new":null})");
            RC_ASSERT(copyOf(memberValue(view(repaired), "plan")) == copyOf(memberValue(view(pretty), "plan")));
        });
    }
};

const bool scanTest = registered<ScanTest>();

} // namespace forebay::test

#include "scan_test.moc"
