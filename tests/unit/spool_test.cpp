#include "base/bytes.h"
#include "crypto/crypto.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "spool/idempotency.h"
#include "spool/lane_reader.h"
#include "spool/spool_recovery.h"
#include "telemetry/counters.h"

namespace forebay::test {

std::unique_ptr<Database> openSpoolDatabase(const Scratch& scratch, const Sealer& sealer)
{
    auto database = Database::openSqlite(scratch.directory.filePath("spool.db"), Database::Access::Write);
    database->execute("PRAGMA synchronous = OFF");
    migrate(*database, "spool", sealer.keyFingerprint());
    return database;
}

// The spool as it ought to be: for each lane, its unacknowledged values by sequence.
class SpoolModel
{
public:
    explicit SpoolModel(Random& random) : m_random(random) { reopen(); }

    void step()
    {
        const int choice = m_random.bounded(12);
        if (choice == 0) {
            reopen();
            return;
        }
        const auto before = m_lanes;
        try {
            m_file->transaction([&] {
                for (int changes = 1 + m_random.bounded(3); changes > 0; --changes)
                    change();
                if (choice == 1)
                    throw Failure::storage("the disk is full");
            });
        } catch (const Failure&) {
            m_lanes = before;
        }
    }

    void compare()
    {
        for (const auto& [id, expected] : m_lanes)
            RC_ASSERT((expected.values.empty() || std::ranges::count(m_file->lanes(), id, &Lane::id) == 1));
        for (const Lane& lane : m_file->lanes()) {
            std::map<Sequence, QByteArray> found;
            Sequence at = lane.acknowledged;
            while (const std::optional<Chunk> chunk = SpoolFile::read(*m_database, m_sealer, lane, at)) {
                for (const Record& record :
                     decodeRecords(view(chunk->plain), chunk->first).value_or(std::vector<Record>()))
                    found[record.sequence] = copyOf(record.value);
                at = chunk->last;
            }
            found.erase(found.begin(), found.upper_bound(lane.acknowledged));
            const Expected& expected = m_lanes[lane.id];
            RC_ASSERT(found == expected.values);
            RC_ASSERT(lane.last == expected.last);
            RC_ASSERT(lane.records() == std::ssize(found));
            RC_ASSERT(lane.oldest.has_value() == !found.empty());
            RC_ASSERT(
                lane.bytes() ==
                m_database->integer("SELECT sum(length(sealed)) FROM chunks WHERE id >> 46 = ? AND id % (1 << 46) > ?",
                                    {int(lane.owner), lane.acknowledged}));
        }
        RC_ASSERT(storedBytesIn(m_file->lanes()) == m_database->integer("SELECT sum(length(sealed)) FROM chunks"));
        RC_ASSERT(std::ranges::count_if(m_file->lanes(), [](const Lane& lane) {
                      return lane.kind == LaneKind::Main && !lane.retired;
                  }) == m_partitions);
    }

private:
    struct Expected
    {
        std::map<Sequence, QByteArray> values;
        Sequence last = 0;
    };

    void reopen()
    {
        const HighWaterMark mark = m_file ? HighWaterMark(highWaterMarkOf(m_file->lanes())) : std::nullopt;
        // No state that it can reach by itself may be taken for damage.
        spoolRecoveryPolicy(m_sealer).check(*m_database, mark, CheckDepth::Full);
        m_partitions = 1 + m_random.bounded(3);
        m_file.emplace(*m_database, m_sealer, m_partitions, mark);
    }

    void change()
    {
        const int choice = m_random.bounded(7);
        if (choice < 4) {
            append(m_file->laneFor(m_random.bounded(3) == 0 ? LaneKind::DlqTable : LaneKind::Main,
                                   m_random.bounded(m_partitions)));
        } else if (choice < 6) {
            const Lane& lane = m_file->lanes()[size_t(m_random.bounded(int(m_file->lanes().size())))];
            const Sequence upTo = m_random.bounded(lane.last + 1);
            m_file->acknowledge(lane.id, upTo);
            std::erase_if(m_lanes[lane.id].values, [&](const auto& entry) { return entry.first <= upTo; });
        } else {
            qint64 evicted = m_file->evictOldest({});
            for (const Lane& lane : m_file->lanes()) {
                if (lane.kind == LaneKind::Main)
                    evicted -= qint64(std::erase_if(
                        m_lanes[lane.id].values, [&](const auto& entry) { return entry.first <= lane.acknowledged; }));
            }
            RC_ASSERT(evicted == 0);
        }
    }

    void append(LaneId lane)
    {
        Expected& expected = m_lanes[lane];
        std::deque<Record> records;
        std::vector<const Record*> pointers;
        for (int count = 1 + m_random.bounded(4); count > 0; --count)
            pointers.push_back(&records.emplace_back(Record{
                .acceptedAt = wallClock(), .value = view(expected.values[++expected.last] = randomObject(m_random))}));
        m_file->append(lane, pointers);
        if (lane != m_file->laneFor(LaneKind::DlqTable))
            return;
        Expected& mirrored = m_lanes[m_file->laneFor(LaneKind::DlqTopic)];
        for (const Record& record : records)
            mirrored.values[++mirrored.last] = copyOf(record.value);
    }

    Random& m_random;
    Scratch m_scratch;
    Sealer m_sealer{MasterKey::generate()};
    const std::unique_ptr<Database> m_database = openSpoolDatabase(m_scratch, m_sealer);
    int m_partitions = 0;
    std::optional<SpoolFile> m_file;
    std::map<LaneId, Expected> m_lanes;
};

class SpoolTest : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void behavesAsItsModel()
    {
        checkProperty(12, [](Random& random) {
            SpoolModel model(random);
            for (int step = 0; step < 120; ++step) {
                model.step();
                model.compare();
            }
        });
    }

    void aReaderThatFallsBehindTheTailReadsOnFromDisk()
    {
        const Scratch scratch(SettingValues{{"partitions", {"1"}}});
        const Sealer sealer(MasterKey::generate());
        Counters counters(1);
        DamageLog damageLog;
        Spool spool(scratch.settings, sealer, counters, damageLog);
        const auto valueAt = [](Sequence sequence) { return QByteArray::number(sequence).leftJustified(200'000, '.'); };
        constexpr Sequence count = 200;
        for (Sequence sequence = 1; sequence <= count; ++sequence)
            spool.submitAndWait({{.queryHash = QueryHash("0123456789abcdef"), .value = view(valueAt(sequence))}}, {});

        LaneReader reader(spool);
        QVERIFY(!spool.takeCached(spool.lanes().back().id, 0));
        for (Sequence at = 0; at < count;) {
            const Slice slice = reader.read(spool.lanes().back(), at, 1'000'000);
            QVERIFY(!slice.records.empty());
            for (const Record& record : slice.records)
                QVERIFY(record.value == view(valueAt(++at)));
        }
    }

    void aCommitThatRunsOutOfMemoryIsAnsweredAndTheNextOneWorks()
    {
        const Scratch scratch;
        const Sealer sealer(MasterKey::generate());
        Counters counters(scratch.settings.partitions);
        DamageLog damageLog;
        Spool spool(scratch.settings, sealer, counters, damageLog);
        const auto submit = [&](std::string_view value) {
            std::optional<SubmitResult> result;
            spool.submit({{{.value = value}}, {}, {}, [&](SubmitResult given) { result = std::move(given); }});
            spool.flush();
            return result;
        };

        // No buffer can be made for it, so none of its bytes is ever read.
        const size_t tooLarge = size_t(std::numeric_limits<qint64>::max()) - size_t(Record().maxEncodedBytes()) - 1;
        const std::optional<SubmitResult> refused = submit({"", tooLarge});
        QVERIFY(refused && refused->failure);
        QCOMPARE(refused->failure->status(), Status::Unavailable);
        QCOMPARE(spool.queueDepth(), 0);
        const std::optional<SubmitResult> stored = submit("{}");
        QVERIFY(stored && !stored->failure);
        QCOMPARE(backlogOf(spool.lanes(), {LaneKind::Main}).records, 1);
    }

    void keysAreRememberedForADayAndUpToTheirNumber()
    {
        const Scratch scratch;
        const Sealer sealer(MasterKey::generate());
        const std::unique_ptr<Database> database = openSpoolDatabase(scratch, sealer);
        const auto keyOf = [](int number) { return sha256(view(QByteArray::number(number))); };
        const Timestamp start = wallClock();
        std::optional<IdempotencyKeys> keys(std::in_place, *database, 10);
        for (int number = 0; number < 45; ++number) {
            database->transaction([&] {
                keys->add({keyOf(number), QByteArray(16, 'c'), QByteArray::number(number)}, "agent", start);
                keys->write(start);
            });
            keys->endTransaction(true);
        }
        keys->add({keyOf(45), QByteArray(16, 'c'), "never committed"}, "agent", start);
        keys->endTransaction(false);

        for (int run = 0; run < 2; ++run, keys.emplace(*database, 10)) {
            for (int number = 35; number < 45; ++number)
                QCOMPARE(keys->find(keyOf(number), start + 23h).value_or(IdempotentRequest()).reply,
                         QByteArray::number(number));
            QVERIFY(!keys->find(keyOf(20), start) && !keys->find(keyOf(45), start) &&
                    !keys->find(keyOf(44), start + 24h));
        }
        database->transaction([&] { keys->write(start + 25h); });
        QCOMPARE(database->integer("SELECT count(*) FROM idempotency_keys"), 0);
    }

    void aFloodOfKeysLeavesThoseOfOtherSources()
    {
        const Scratch scratch;
        const Sealer sealer(MasterKey::generate());
        const std::unique_ptr<Database> database = openSpoolDatabase(scratch, sealer);
        const auto keyOf = [](int number) { return sha256(view(QByteArray::number(number))); };
        const auto isQuiet = [](int number) { return number < 300 && number % 10 == 0; };
        std::optional<IdempotencyKeys> keys;
        for (int number = 0; number < 2000; ++number) {
            if (number % 700 == 0)
                keys.emplace(*database, 100);
            database->transaction([&] {
                keys->add({keyOf(number), QByteArray(16, 'c'), "reply"}, isQuiet(number) ? "quiet" : "flood",
                          wallClock());
                keys->write(wallClock());
            });
            keys->endTransaction(true);
        }
        for (int number = 0; number < 1700; ++number)
            QCOMPARE(keys->find(keyOf(number), wallClock()).has_value(), isQuiet(number));
        QVERIFY(database->integer("SELECT count(*) FROM idempotency_keys") <= 200);
    }

    void theQueueClosesAtOneMarkAndOpensAtALowerOneButNotToOthers()
    {
        IntakeQueue queue(100, 0.85);
        QVERIFY(queue.tryAdd("a", 84) && queue.tryAdd("a", 1000) && !queue.tryAdd("a", 1));
        QVERIFY(queue.tryAdd("b", 100) && !queue.tryAdd("b", 100) && queue.tryAdd("c", 1));
        queue.remove("b", 100);
        queue.remove("c", 1);
        queue.remove("a", 1041);
        QVERIFY(!queue.tryAdd("a", 1));
        queue.remove("a", 1);
        QVERIFY(queue.tryAdd("a", 1));
    }
};

const bool spoolTest = registered<SpoolTest>();

} // namespace forebay::test

#include "spool/spool_recovery.h"
#include "spool_test.moc"
#include "sql/migrations.h"
