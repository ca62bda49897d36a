#include "base/bytes.h"
#include "base/files.h"
#include "capture/envelope_reader.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "scan/json_text.h"

#include <QRandomGenerator>

namespace forebay::test {

// Wraps real logs in carriers, and expects the envelopes of the bare log.
class CarriersTest : public QObject
{
    Q_OBJECT

    // Each is given one line, and gives the lines that carry it. `source` tells apart two logs in one file.
    using Carrier = std::function<QByteArrayList(const QByteArray& line, int source, QRandomGenerator& random)>;

    static QByteArray anyTime(QRandomGenerator& random)
    {
        return "2027-03-01T10:00:0" + QByteArray::number(random.bounded(10)) + '.' +
               QByteArray::number(random.bounded(1000000)) + 'Z';
    }

    static QByteArrayList splitAtRandom(const QByteArray& line, QRandomGenerator& random)
    {
        const qsizetype at = random.bounded(3) == 0 ? random.bounded(line.size() + 1) : 0;
        return at == 0 ? QByteArrayList{line} : QByteArrayList{line.left(at), line.mid(at)};
    }

    static QByteArrayList cri(const QByteArray& line, int source, QRandomGenerator& random)
    {
        QByteArrayList pieces = splitAtRandom(line, random);
        for (QByteArray& piece : pieces)
            piece = anyTime(random) + (source == 0 ? " stderr" : " stdout") +
                    (&piece == &pieces.back() ? " F " : " P ") + piece;
        return pieces;
    }

    static QByteArrayList docker(const QByteArray& line, int source, QRandomGenerator& random)
    {
        QByteArrayList pieces = splitAtRandom(line, random);
        pieces.back() += '\n';
        for (QByteArray& piece : pieces)
            piece = "{\"log\":" + quotedAsJson(view(piece)) +
                    (source == 0 ? ",\"stream\":\"stderr\"" : ",\"stream\":\"stdout\"") + ",\"time\":\"" +
                    anyTime(random) + "\"}";
        return pieces;
    }

    static QByteArrayList journalJson(const QByteArray& line, int source, QRandomGenerator&)
    {
        return {"{\"_PID\":\"4" + QByteArray::number(source) + "\",\"MESSAGE\":" + quotedAsJson(view(line)) + '}'};
    }

    static QByteArrayList prefixed(const QByteArray& line, int source, QRandomGenerator& random)
    {
        return {"[pod/db-" + QByteArray::number(source) + "/postgres] " + anyTime(random) + ' ' + line};
    }

    static QByteArrayList journalText(const QByteArray& line, int source, QRandomGenerator& random)
    {
        return {"Mar 01 10:00:0" + QByteArray::number(random.bounded(10)) + " db postgres[4" +
                QByteArray::number(source) + "]: " + (line.startsWith('\t') ? "        " + line.mid(1) : line)};
    }

    static QByteArrayList envelopesIn(ByteSourcePtr source)
    {
        QByteArrayList found;
        for (capture::EnvelopeReader reader(std::move(source), {.origin = {.host = QString("db")}});
             const std::optional<capture::Item> item = reader.next();)
            found += item->envelope + item->problem.toUtf8();
        std::ranges::sort(found);
        return found;
    }

    static QByteArrayList carried(const QByteArray& log, const std::vector<Carrier>& layers, int source,
                                  QRandomGenerator& random)
    {
        QByteArrayList lines = log.chopped(1).split('\n');
        for (const Carrier& layer : layers) {
            for (const QByteArray& line : std::exchange(lines, {}))
                lines += layer(line, source, random);
        }
        return lines;
    }

private Q_SLOTS:
    void aLogGivesTheSameEnvelopesInAnyCarriers()
    {
        const QStringList names = {"pg15_stderr.log", "pg18_stderr.log", "pg15_jsonlog.json", "pg15_csvlog.csv"};
        // From the inside out.
        const std::vector<std::vector<Carrier>> nestings = {{cri},
                                                            {docker},
                                                            {journalJson},
                                                            {prefixed},
                                                            {journalText},
                                                            {prefixed, cri},
                                                            {prefixed, docker},
                                                            {journalJson, prefixed},
                                                            {cri, journalJson},
                                                            {journalJson, cri},
                                                            {journalText, docker}};
        checkProperty(40, [&](Random& seeds) {
            // One draw, since shrinking one for each line would take minutes.
            QRandomGenerator random(seeds.generate());
            const std::vector<Carrier>& layers = nestings[size_t(random.bounded(qint64(nestings.size())))];
            std::array<QByteArrayList, 2> pending;
            QByteArrayList expected;
            for (int source = 0; source < 2; ++source) {
                const QByteArray log =
                    readFile(sourcePath("tests/fixtures/raw/auto_explain_" + names[random.bounded(names.size())]));
                expected += envelopesIn(memorySource(view(log)));
                pending.at(size_t(source)) = carried(log, layers, source, random);
            }
            std::ranges::sort(expected);
            QByteArray file;
            while (!pending[0].isEmpty() || !pending[1].isEmpty()) {
                if (QByteArrayList& lines = pending.at(size_t(random.bounded(2))); !lines.isEmpty())
                    file += lines.takeFirst() + '\n';
            }
            const QByteArrayList found = envelopesIn(inPieces(view(file), random.generate(), 20000));
            for (qsizetype index = 0; index < std::max(found.size(), expected.size()); ++index)
                RC_ASSERT(found.value(index).toStdString() == expected.value(index).toStdString());
        });
    }

    void aLineThatTheServerBrokeForSyslogIsJoined()
    {
        const QByteArray header = "2026-03-01 10:00:01.250 UTC [40] LOG:  duration: 1.5 ms  plan:";
        const QByteArray word(900, 'x');
        const QByteArray root = "Result  (cost=0.00..0.01 rows=1 width=4)";
        const QByteArrayList pieces = {header,        "#011Query Text: select", ' ' + word.left(899), "x, 1",
                                       "#011" + root, "CONTEXT:  a function"};
        QByteArray file;
        for (int counter = 0; const QByteArray& piece : pieces)
            file += "Mar  1 10:00:01 db postgres[40]: [7-" + QByteArray::number(++counter) + "] " + piece + '\n';
        const QByteArray bare = header + "\n\tQuery Text: select " + word + ", 1\n\t" + root + '\n';
        QCOMPARE(envelopesIn(memorySource(view(file))), envelopesIn(memorySource(view(bare))));
    }
};

const bool carriersTest = registered<CarriersTest>();

} // namespace forebay::test

#include "carriers_test.moc"
