#include "base/bytes.h"
#include "base/files.h"
#include "base/format.h"
#include "base/shares.h"
#include "crypto/ids.h"
#include "crypto/sealer.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "scan/decoding.h"

#include <QRandomGenerator>
#include <QTemporaryDir>

namespace forebay::test {

class BaseTest : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void aPartitionIsTheWholeHashModuloTheCount()
    {
        checkProperty(500, [](Random& random) {
            const int partitions = 1 + random.bounded(1024);
            QByteArray digits;
            int expected = 0;
            for (int length = 16 + random.bounded(49); length > 0; --length) {
                const int digit = random.bounded(16);
                digits += QByteArray::number(digit, 16);
                expected = (expected * 16 + digit) % partitions;
            }
            RC_ASSERT(partitionOf(QueryHash(view(digits)).text(), partitions) == expected);
            digits[random.bounded(digits.size())] = "/:`gA \xE9"[random.bounded(7)];
            RC_ASSERT(QueryHash(view(digits)).isEmpty());
        });
    }

    void greedySourcesKeepWithinABoundAndLeaveRoomForANewOne()
    {
        checkProperty(100, [](Random& seeds) {
            QRandomGenerator random(seeds.generate());
            const SharedBound bound = SharedBound::within(800'000);
            const int greedy = 1 + random.bounded(4);
            SharesOf<int> shares;
            for (int step = 0; step < 2000; ++step) {
                const int source = random.bounded(1 + step * greedy / 2000);
                if (const qint64 wanted = 1 + random.bounded(20'000); shares.allows(source, wanted, bound))
                    shares.add(source, wanted);
                RC_ASSERT(shares.total() <= bound.common + bound.reserve);
                RC_ASSERT(shares.allows(greedy, 500, bound));
            }
            RC_ASSERT(shares.total() > bound.common - 1000);
        });
    }

    void aRecordIdTellsItsPositionAndSurvivesBeingPrinted()
    {
        checkProperty(200, [](Random& random) {
            const RecordId seed = RecordId::derivedFrom(view(randomObject(random)));
            const qint64 position = random.bounded(qint64(1) << 32);
            RC_ASSERT(RecordId::fromString(seed.at(position).toString()).positionFrom(seed) == position);
        });
    }

    void sealedBytesOpenOnlyUnchangedInTheirPlaceAndUnderTheirKey()
    {
        const MasterKey key = MasterKey::generate();
        const Sealer sealer(key);
        const Sealer nextRun(key);
        const Sealer stranger(MasterKey::generate());
        checkProperty(200, [&](Random& random) {
            const QByteArray plain = randomObject(random).repeated(random.bounded(20));
            QByteArray sealed = sealer.seal(view(plain), "here");
            RC_ASSERT(nextRun.open(view(sealed), "here") == plain);
            RC_ASSERT(sealed != sealer.seal(view(plain), "here"));
            RC_ASSERT((!sealer.open(view(sealed), "there") && !stranger.open(view(sealed), "here")));
            RC_ASSERT(!sealer.open(view(sealed.left(random.bounded(sealed.size()))), "here"));
            const qsizetype at = random.bounded(sealed.size());
            sealed[at] = char(sealed[at] ^ 1 << random.bounded(8));
            RC_ASSERT(!sealer.open(view(sealed), "here"));
        });
    }

    void compressedMembersDecodeHoweverTheyArriveAndACutIsNoticed()
    {
        const auto decode = [](const QByteArray& bytes, quint32 seed) {
            QByteArray text;
            const ByteSourcePtr source = decodedText(inPieces(view(bytes), seed, 200));
            for (std::string_view piece; !(piece = source->next()).empty();)
                text += borrowed(piece);
            return text;
        };
        for (const char* program : {"gzip", "zstd", "xz"}) {
            checkProperty(4, [&](Random& random) {
                const QByteArray text = randomObject(random).repeated(1 << random.bounded(15));
                // Not QProcess, whose clone() the thread sanitizer cannot follow.
                const QTemporaryDir directory;
                replacePrivateFile(directory.filePath("text"), text);
                const QString command = QString("cd '%1' && %2 -c text >packed").arg(directory.path(), program);
                RC_ASSERT(std::system(command.toUtf8()) == 0);
                const QByteArray twice = readFile(directory.filePath("packed")).repeated(2);
                RC_ASSERT(decode(twice, random.generate()) == text.repeated(2));
                RC_ASSERT_THROWS_AS(decode(twice.chopped(1 + random.bounded(8)), 1), std::runtime_error);
            });
        }
    }

    void escapedTextHoldsNoControlCharacter()
    {
        QCOMPARE(escapeControls(QByteArray("é\x1B[\xFF\xC2\x9B\xE2\x82")), R"(é\x1b[\xff\u009b\xe2\x82)");
        checkProperty(200, [](Random& random) {
            QByteArray noise;
            for (int length = random.bounded(40); length > 0; --length)
                noise += char(random.generate());
            RC_ASSERT(std::ranges::none_of(escapeControls(noise),
                                           [](QChar c) { return c.category() == QChar::Other_Control; }));
        });
    }
};

const bool baseTest = registered<BaseTest>();

} // namespace forebay::test

#include "base_test.moc"
