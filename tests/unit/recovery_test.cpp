#include "base/files.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "recovery/local_database.h"
#include "sql/migrations.h"

namespace forebay::test {

class RecoveryTest : public QObject
{
    Q_OBJECT

    static QStringList tablesOf(Database& database)
    {
        return database.texts("SELECT name FROM sqlite_master WHERE type = 'table' "
                              "AND name NOT IN ('sqlite_sequence', 'forebay_format', 'commits', 'damaged_chunks')");
    }

    static SqlValue randomValue(Random& random, const QString& type, bool isKey)
    {
        // Lengths on both sides of each size at which a row spills onto further pages.
        const int length = random.bounded(random.bounded(6) == 0 ? 3 * int(sqlitePageBytes) : 40);
        if (type == "TEXT")
            return QString(QString::number(random.generate()) + QString(length / 2, QChar(0xE4)));
        if (type == "BLOB")
            return QByteArray(length, char(random.generate()));
        return isKey ? qint64(random.bounded(1 << 30)) : qint64(random.generate64()) >> random.bounded(64);
    }

    static void addRandomRow(Database& database, const QString& table, Random& random)
    {
        SqlValues values;
        for (Rows column = database.query(R"(SELECT type, "notnull", pk FROM pragma_table_info(?))", {table});
             column.next();) {
            const bool isNull = column.integer(1) + column.integer(2) == 0 && random.bounded(3) == 0;
            values.push_back(isNull ? std::nullopt : randomValue(random, column.text(0), column.integer(2) > 0));
        }
        database.execute("INSERT OR IGNORE INTO " + table + " VALUES (" +
                             QStringList(std::ssize(values), "?").join(',') + ')',
                         values);
    }

private Q_SLOTS:
    // This also shows that no two tables of a file have rows that look alike.
    void theScannerFindsExactlyTheRowsOfAnIntactFile()
    {
        checkProperty(9, [](Random& random) {
            const Scratch scratch;
            const QString format = std::array{"spool", "topics", "store"}.at(random.bounded(3));
            const QString path = scratch.directory.filePath("original.db");
            const auto original = Database::openSqlite(path, Database::Access::Write);
            const auto copy =
                Database::openSqlite(scratch.directory.filePath("copy.db"), Database::Access::Unjournaled);
            original->execute("PRAGMA synchronous = OFF");
            migrate(*original, format, "key");
            migrate(*copy, format, "key");
            const QStringList tables = tablesOf(*original);
            for (int step = 0; step < 600; ++step) {
                const QString& table = tables[random.bounded(tables.size())];
                addRandomRow(*original, table, random);
                if (random.bounded(60) == 0)
                    original->execute("DELETE FROM " + table);
                if (random.bounded(200) == 0)
                    original->execute("PRAGMA wal_checkpoint");
            }

            std::vector<TableShape> shapes;
            for (const QString& table : tables) {
                copy->execute("DELETE FROM " + table);
                shapes.emplace_back(*copy, table);
            }
            PageScanner(path).forEachRow([&](const RawRow& row) {
                for (const TableShape& shape : shapes) {
                    if (!row.isOnFreePage && shape.matches(row))
                        shape.insert(*copy, row);
                }
            });
            copy->execute("ATTACH ? AS original", {path});
            for (const QString& table : tables) {
                const QString difference = "SELECT count(*) FROM (SELECT * FROM %1.%3 EXCEPT SELECT * FROM %2.%3)";
                RC_ASSERT(copy->integer(difference.arg("main", "original", table)) == 0);
                RC_ASSERT(copy->integer(difference.arg("original", "main", table)) == 0);
            }
        });
    }

    void aHighWaterMarkIsReadWholeOrNotAtAll()
    {
        const Scratch scratch;
        const QString path = scratch.directory.filePath("mark");
        HighWaterFile file(path);
        QVERIFY(!file.read());
        file.write("a longer one, written first");
        file.write("mark");
        QCOMPARE(file.read(), "mark");
        const QByteArray intact = readFile(path);
        for (qsizetype bit = 0; bit < 8 * (5 + 4 + 16); ++bit) {
            QByteArray flipped = intact;
            flipped[bit / 8] = char(flipped[bit / 8] ^ 1 << bit % 8);
            QFile damaged(path);
            QVERIFY(damaged.open(QFile::WriteOnly | QFile::Unbuffered) && damaged.write(flipped) > 0);
            QVERIFY(!file.read());
        }
    }

    void noCountIsLostWhenReportsAreManyOrTheGatewayRestarts()
    {
        const Scratch scratch;
        DamageLog first(scratch.directory.path());
        first.report({StoreName::Topics, "once", {.records = 7}});
        for (int i = 0; i < 120; ++i)
            first.report({StoreName::Spool, "again", {.records = 2}});

        DamageLog second(scratch.directory.path());
        QCOMPARE(second.reports().size(), 100);
        QCOMPARE(second.summaries()[size_t(StoreName::Spool)].losses.records, 240);
        QCOMPARE(second.summaries()[size_t(StoreName::Topics)].losses.records, 7);
        QCOMPARE(second.acknowledge(120), 99);
        const DamageLog::Summary spool = DamageLog(scratch.directory.path()).summaries()[size_t(StoreName::Spool)];
        QCOMPARE(spool.openReports, 1);
        QCOMPARE(spool.totals.lostRecords, 240);
    }
};

const bool recoveryTest = registered<RecoveryTest>();

} // namespace forebay::test

#include "recovery_test.moc"
