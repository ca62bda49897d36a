#include "callbacks/sender.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "jobs/job_table.h"

#include <QTcpServer>
#include <QTcpSocket>

namespace forebay::test {

using callbacks::AllowedAddresses;
using callbacks::TargetGuard;

// Only the classifier: nothing here looks up a name or opens a connection.
class TargetGuardTest : public QObject
{
    Q_OBJECT

    static bool permits(const QString& url, const QString& address, AllowedAddresses allowed = AllowedAddresses::Public,
                        const QStringList& listed = {})
    {
        return !TargetGuard(listed).permitted(QUrl(url), allowed, {QHostAddress(address)}).isEmpty();
    }

private Q_SLOTS:
    void onlyPublicAddressesArePublic()
    {
        for (const char* address : {"0.0.0.0",
                                    "10.1.2.3",
                                    "100.64.0.1",
                                    "127.255.0.1",
                                    "169.254.169.254",
                                    "172.31.255.255",
                                    "192.0.0.192",
                                    "192.168.1.1",
                                    "198.19.0.1",
                                    "224.0.0.1",
                                    "255.255.255.255",
                                    "::",
                                    "::1",
                                    "::10.0.0.1",
                                    "::ffff:10.0.0.1",
                                    "::ffff:a9fe:a9fe",
                                    "64:ff9b::7f00:1",
                                    "64:ff9b:1::1",
                                    "2002:c0a8:101::",
                                    "2001::1",
                                    "2001:db8::1",
                                    "fc00::1",
                                    "fd00:ec2::254",
                                    "fe80::1%eth0",
                                    "fec0::1",
                                    "ff02::1"})
            QVERIFY2(!permits("https://hooks.test/", address), address);
        for (const char* address : {"9.255.255.255", "11.0.0.0", "100.128.0.0", "172.32.0.0", "::ffff:11.0.0.1",
                                    "64:ff9b::b00:1", "2002:b00:1::", "2a00::1"})
            QVERIFY2(permits("https://hooks.test/", address) && !permits("http://hooks.test/", address), address);
    }

    void oddSpellingsAreRefusedAtOnce()
    {
        for (const char* host : {"2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "0", "[::ffff:127.0.0.1]",
                                 "[0:0:0:0:0:ffff:a9fe:a9fe]", "0xa9fea9fe", "LOCALHOST.", "a.localhost",
                                 "１２７.０.０.１", "%31%32%37.0.0.1"})
            QVERIFY2(!TargetGuard({}).mightPermit(QUrl(QString("https://") + host + "/"), AllowedAddresses::Public),
                     host);
        QVERIFY(TargetGuard({}).mightPermit(QUrl("https://hooks.test/"), AllowedAddresses::Public));
        QVERIFY(!TargetGuard({}).mightPermit(QUrl("http://hooks.test/"), AllowedAddresses::Loopback));
    }

    void anAllowanceCoversNoMoreThanItNames()
    {
        QVERIFY(permits("http://a.test/", "::ffff:10.2.0.1", AllowedAddresses::Public, {"10.2.0.0/16"}));
        QVERIFY(!permits("http://a.test/", "10.3.0.1", AllowedAddresses::Public, {"10.2.0.0/16", "b.test"}));
        QVERIFY(permits("http://B.test./", "10.3.0.1", AllowedAddresses::Public, {"b.test"}) &&
                !permits("http://a.b.test/", "10.3.0.1", AllowedAddresses::Public, {"b.test"}));
        QVERIFY(permits("http://a.test/", "::1", AllowedAddresses::Loopback) &&
                !permits("https://a.test/", "10.0.0.1", AllowedAddresses::Loopback));
        QCOMPARE(TargetGuard({}).permitted(QUrl("https://a.test/"), AllowedAddresses::Public,
                                           {QHostAddress("10.0.0.1"), QHostAddress("11.0.0.1")}),
                 {QHostAddress("11.0.0.1")});
    }
};

// On SQLite, or on the PostgreSQL database in TEST_DATABASE_URL.
class OutboxTest : public QObject
{
    Q_OBJECT

    const Scratch m_scratch{SettingValues{{"database_url", {qEnvironmentVariable("TEST_DATABASE_URL")}}}};
    const Sealer m_sealer{MasterKey::generate()};
    DamageLog m_damageLog;
    const callbacks::Viewer m_viewer{AccessScope::everything(), callbacks::Viewer::UrlQueries::All, m_sealer};
    std::unique_ptr<Store> m_store;

    static QString newJob(jobs::JobTable& table, const QString& url)
    {
        const jobs::Job job{.tenant = "t", .workspace = "w", .location = {"here", "here"}, .actor = "test"};
        return table.create(job, {.callback = callbacks::CallbackTarget{{url}, AllowedAddresses::Loopback}}).id;
    }

    protocol::List<protocol::Callback> callbacksOf(const QString& job) const
    {
        return m_store->read(
            [&](Database& database) { return callbacks::list(database, m_viewer, {.filter = {.jobId = job}}, {}); });
    }

private Q_SLOTS:
    void initTestCase() { (m_store = std::make_unique<Store>(m_scratch.settings, m_sealer, m_damageLog))->check(); }

    void theRealScheduleIsKept()
    {
        QTcpServer closed;
        QVERIFY(closed.listen(QHostAddress::LocalHost));
        const QString url = "http://127.0.0.1:" + QString::number(closed.serverPort());
        connect(&closed, &QTcpServer::newConnection, [&] { delete closed.nextPendingConnection(); });

        jobs::JobTable table(m_scratch.settings, *m_store, [] {});
        const QString job = newJob(table, url);
        table.end(job, jobs::JobStatus::Succeeded, {});
        const auto row = [&] { return callbacksOf(job).items.at(0); };
        Counters counters(1);
        Tracer tracer({}, {});
        Timestamp due = wallClock();
        const callbacks::Sender sender(m_scratch.settings, *m_store, counters, tracer);
        for (int attempts = 1; const Millis wait : std::initializer_list<Millis>{30s, 5min, 1h, 6h}) {
            QTRY_COMPARE(row().attempts, attempts);
            const Timestamp next = row().nextAttemptAt.value_or(Timestamp());
            QVERIFY(next >= due + wait && next <= wallClock() + wait);
            due = next;
            Worker::advanceTime(due - wallClock() - 10s);
            QTest::qWait(30);
            QCOMPARE(row().attempts, attempts++);
            Worker::advanceTime(due - wallClock());
        }
        QTRY_COMPARE(row().status, protocol::CallbackStatus::Dead);
        QCOMPARE(row().attempts, 5);
    }

    void aJobCannotEndWithoutItsCallback()
    {
        jobs::JobTable table(m_scratch.settings, *m_store, [] {});
        const QString job = newJob(table, "http://127.0.0.1:1/");
        const auto withoutOutbox = [](Database& database) {
            database.execute("ALTER TABLE flyquery_callback_outbox RENAME TO gone");
        };
        QVERIFY_THROWS_EXCEPTION(Failure, table.end(job, jobs::JobStatus::Succeeded, {}, withoutOutbox));
        QCOMPARE(table.find(job, AccessScope::everything()).status, jobs::JobStatus::Pending);
        QVERIFY(table.end(job, jobs::JobStatus::Cancelled, {}) && !table.end(job, jobs::JobStatus::Succeeded, {}));
        QCOMPARE(callbacksOf(job).total, 1);
    }

    void aScopeFailsClosed()
    {
        jobs::JobTable table(m_scratch.settings, *m_store, [] {});
        newJob(table, "http://127.0.0.1:1/");
        const auto jobsWithin = [&](const AccessScope& scope) { return table.list(scope, {}, {}, {}).total; };
        QVERIFY(jobsWithin(AccessScope::ofTenant("t").ofSource("test")) > 0);
        for (const AccessScope& scope : {AccessScope(), AccessScope::ofTenant(""), AccessScope::ofTenant("other"),
                                         AccessScope::everything().ofSource(""), AccessScope().ofSource("test")})
            QCOMPARE(jobsWithin(scope), 0);
        // The outbox has no column for a source.
        const callbacks::Viewer source{AccessScope::everything().ofSource("test"), {}, m_sealer};
        m_store->read([&](Database& database) {
            QVERIFY(callbacks::list(database, m_viewer, {}, {}).total > 0);
            QCOMPARE(callbacks::list(database, source, {}, {}).total, 0);
        });
    }

    void cleanupTestCase() { m_store.reset(); }
};

const bool targetGuardTest = registered<TargetGuardTest>();
const bool outboxTest = registered<OutboxTest>();

} // namespace forebay::test

#include "callbacks_test.moc"
