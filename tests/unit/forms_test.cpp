#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "capture/envelope_reader.h"
#include "capture/fingerprint.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "http/multipart.h"

namespace forebay::test {

// Multipart forms, and the forms of raw EXPLAIN output.
class FormsTest : public QObject
{
    Q_OBJECT

    static QByteArray masked(const QByteArray& sql)
    {
        return capture::maskedStatement(view(sql), capture::Engine::PostgreSql);
    }

private Q_SLOTS:
    void partsComeOutWholeHoweverTheyArrive()
    {
        checkProperty(300, [](Random& random) {
            QByteArrayList contents;
            QByteArray body = "a preamble\r\n";
            for (int count = 1 + random.bounded(3); count > 0; --count) {
                contents += QByteArray("\r\n--edg\r\n-").left(random.bounded(11)) +
                            randomJson(random, 2).repeated(random.bounded(3));
                body += "--edge\r\nContent-Disposition: form-data; filename=\"a;name=b\"; name=file\r\n\r\n" +
                        contents.back() + "\r\n";
            }
            body += "--edge--";
            const auto read = [&](const QByteArray& bytes) {
                const ByteSourcePtr source = inPieces(view(bytes), random.generate(), 20);
                http::MultipartReader form(R"(Multipart/Form-Data; charset=utf-8; boundary="edge")", *source);
                QByteArrayList found;
                while (const auto part = form.nextPart()) {
                    found += part->name == "file" && part->fileName == "a;name=b" ? "" : "misnamed";
                    for (std::string_view piece; !(piece = form.nextPiece()).empty();)
                        found.back() += borrowed(piece);
                }
                return found;
            };
            RC_ASSERT(read(body) == contents);
            RC_ASSERT_THROWS_AS(read(body.left(random.bounded(body.size()))), Failure);
        });
    }

    void rawOutputGivesTheSameEnvelopesHoweverItArrives()
    {
        for (const QString& path : capture::filesIn(sourcePath("tests/fixtures/raw"))) {
            const QByteArray content = readFile(path);
            const auto read = [](ByteSourcePtr source) {
                QByteArrayList found;
                for (capture::EnvelopeReader reader(std::move(source), {.now = Timestamp()});
                     const std::optional<capture::Item> item = reader.next();)
                    found += item->envelope + QByteArray::number(item->line) + item->problem.toUtf8();
                return found;
            };
            const QByteArrayList whole = read(memorySource(view(content)));
            QVERIFY2(!whole.isEmpty(), qPrintable(path));
            checkProperty(
                3, [&](Random& random) { RC_ASSERT(read(inPieces(view(content), random.generate(), 150)) == whole); });
        }
    }

    void literalsMakeNoDifferenceToAFingerprint()
    {
        const QByteArray shape = "select a1, \"B\" from t2 where x = % and y in (%) and z between % and %";
        const QByteArray expected = masked(QByteArray(shape).replace("%", "1"));
        checkProperty(300, [&](Random& random) {
            const QByteArrayList literals = {"42",           "-7",    "1.5e-3", ".5",      "'it''s'", R"(E'\'')",
                                             "$q$ ' -- $q$", "$$a$$", "TRUE",   "'é /* '", "X'ff'",   "0x1F"};
            QByteArray statement = QByteArray(shape).replace(
                "(%)", QByteArray("(%" + QByteArray(", %").repeated(random.bounded(3)) + ')'));
            while (statement.contains('%'))
                statement.replace(statement.indexOf('%'), 1, literals[random.bounded(literals.size())]);
            RC_ASSERT(masked("/* app */ " + statement.replace("select", "SELECT\n") + ';') == expected);
        });
        for (const auto& [from, to] :
             {std::pair{"t2", "t3"}, {"\"B\"", "\"b\""}, {"x = %", "x = $1"}, {"x = %", "x = x - %"}})
            QVERIFY(masked(QByteArray(shape).replace(from, to).replace("%", "1")) != expected);
    }

    void aPlansFingerprintKeepsOnlyItsShape()
    {
        const auto of = [](const char* plan) { return capture::maskedPlan(plan, capture::Engine::PostgreSql); };
        QCOMPARE(of(R"j({"Filter":"(a = 'x'::text)","Rows":-1.5e3,"Size":"2K"})j"),
                 of(R"j({"Filter":"(a = 'y \"z'::text)","Rows":7,"Size":"18"})j"));
        QVERIFY(of(R"({"Relation Name":"orders_1"})") != of(R"({"Relation Name":"orders_2"})"));
    }
};

const bool formsTest = registered<FormsTest>();

} // namespace forebay::test

#include "forms_test.moc"
