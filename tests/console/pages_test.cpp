#include "base/files.h"
#include "console/desk.h"
#include "kit/cells.h"
#include "kit/charts.h"

#include <QCheckBox>
#include <QClipboard>
#include <QMessageBox>
#include <QMimeData>
#include <QProcess>
#include <QStringEncoder>
#include <QTabBar>
#include <QTcpServer>
#include <QTcpSocket>
#include <QTreeWidget>

namespace forebay::test {

struct Counted
{
    QString id;
    qint64 count = 0;

    bool operator==(const Counted&) const = default;
};

class PagesTest : public QObject
{
    Q_OBJECT

    static void drop(QWidget& target, const QString& path)
    {
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(path)});
        QDragEnterEvent enter({5, 5}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent dropped({5, 5}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&target, &enter);
        QApplication::sendEvent(&target, &dropped);
    }

private Q_SLOTS:
    void damageIsShownUntilItIsAcknowledged()
    {
        Desk desk;
        desk.gateway.reset();
        QVERIFY(QFile::remove(desk.scratch.settings.dataDir + "/spool.db"));
        desk.start();
        desk.open();
        const auto shows = [&](const QString& text) {
            return std::ranges::any_of(desk.window->findChildren<QLabel*>(), [&](const QLabel* label) {
                return label->isVisible() && label->text().contains(text);
            });
        };
        QTRY_VERIFY(shows("The spool was damaged on disk. No record is lost."));
        desk.click("Acknowledge");
        QTRY_VERIFY(shows("Ready, and waiting for the first record."));
    }

    void aTableFollowsAnyChangeAndKeepsItsSelection()
    {
        checkProperty(60, [](Random& random) {
            ui::TableOf<Counted> table(
                "Test",
                {ui::cells::textColumn("Id", 0, &Counted::id), ui::cells::countColumn("Count", 5, &Counted::count)},
                &Counted::id);
            const QAbstractItemModelTester tester(&table.rows());
            const auto chosenId = [&] { return table.selectedItem().value_or(Counted()).id; };
            for (int round = 0; round < 10; ++round) {
                std::vector<Counted> rows;
                for (int id = 0; id < 12; ++id) {
                    if (random.bounded(3) > 0)
                        rows.insert(rows.begin() + random.bounded(std::ssize(rows) + 1),
                                    {QString::number(id), random.bounded(2)});
                }
                const QString before = chosenId();
                table.setItems(rows);
                RC_ASSERT(table.items() == rows);
                const bool stays = std::ranges::count(rows, before, &Counted::id) > 0;
                RC_ASSERT(chosenId() == (stays ? before : QString()));
                table.selectByKey(QString::number(random.bounded(12)));
            }
        });
    }

    void partitionStepsKeepTheirPlacesAcrossAGap()
    {
        ui::Timeline timeline;
        timeline.add(
            {.timeMs = {85'000}, .partitionTimeMs = {10'000, 20'100, 60'000}, .partitionRecords = {{1}, {2}, {3}}});
        QCOMPARE(timeline.partitionSteps(), (QList<QList<qint64>>{{1}, {2}, {}, {}, {}, {3}, {}, {}}));
    }

    void overviewAndPartitionsShowLiveFigures()
    {
        Desk desk;
        desk.open();
        TRY_SHOWS(desk.shownText(), "waiting for the first record");
        desk.send(QByteArrayList(300, envelope(1)) + envelopes(20));
        const QString hot = envelope(1).mid(15, 32);
        TRY_SHOWS(desk.shownText(), "The fingerprint " + hot);
        const auto charted = [&](int seconds) {
            return desk.find<ui::TimeChart>("Throughput")
                .readingsAt(-seconds)
                .value(0)
                .contains(QRegularExpression("Accepted: [1-9]"));
        };
        QTRY_VERIFY(charted(0) || charted(1) || charted(2));
        desk.click("Look into it");
        TRY_SHOWS(desk.rowText("Hot fingerprints", 0), hot);
        QCOMPARE(desk.rowsIn("Partition table"), 12);

        desk.clickRow("Partition table", desk.rowText("Hot fingerprints", 0).section('|', 2, 2).toInt());
        QTest::keyClick(&desk.find<ui::Table>("Partition table"), Qt::Key_Return);
        QTRY_COMPARE(desk.rowsIn("Records"), 100);
        const QString newest = desk.rowText("Records", 0);
        desk.send({envelope(1)});
        QTRY_COMPARE(desk.rowText("Records", 1), newest);
    }

    void anOutageIsNamedFirstAndClosingAsks()
    {
        QTcpServer silent;
        QVERIFY(silent.listen(QHostAddress::LocalHost));
        Desk desk(
            {{"kafka_brokers", {"127.0.0.1:" + QString::number(silent.serverPort())}}, {"breaker_failures", {"1"}}});
        desk.send(envelopes(7));
        desk.open();
        TRY_SHOWS(desk.shownText(), "The breaker is open");
        QCOMPARE(desk.label("Broker state"), "Open");
        QVERIFY(!desk.window->close());
        QVERIFY(desk.window->findChild<QMessageBox*>()->text().contains("7 records in the spool"));
    }

    void aDroppedFileIsAJobWhoseCallbackCanBeRedelivered()
    {
        QTcpServer receiver;
        QVERIFY(receiver.listen(QHostAddress::LocalHost));
        QByteArray answer = "HTTP/1.1 500 No\r\nContent-Length: 9\r\n\r\n<i>no</i>";
        connect(&receiver, &QTcpServer::newConnection, [&] { receiver.nextPendingConnection()->write(answer); });
        Desk desk;
        const QString path = desk.scratch.directory.filePath("plans.ndjson");
        replacePrivateFile(path, (envelopes(5) + QByteArrayList{"junk"}).join('\n'));
        desk.open();
        desk.goTo("Jobs");
        desk.find<QPushButton>("Upload", true);
        drop(desk.find<ui::Page>("Jobs page"), path);
        desk.type("Callback URL", "http://127.0.0.1:" + QString::number(receiver.serverPort()));
        desk.type("Callback secret", "the secret itself");
        QVERIFY(!desk.shownText().contains("the secret itself"));
        desk.click("Start the upload");
        TRY_SHOWS(desk.label("Job summary"), "5 accepted, 1 rejected");
        QTRY_COMPARE(desk.rowsIn("Timeline"), 3);
        desk.click("Show its dead letters");
        QTRY_COMPARE(desk.rowsIn("Dead letter list"), 1);

        desk.goTo("Callbacks");
        desk.clickRow("Callback list", 0);
        TRY_SHOWS(desk.code("Reply"), "<i>no</i>");
        TRY_SHOWS(desk.rowText("Callback list", 0), QRegularExpression(R"(\|in \d+ s\|)"));
        answer = "HTTP/1.1 204 OK\r\n\r\n";
        desk.click("Redeliver");
        TRY_SHOWS(desk.rowText("Attempts", 1), "|204|");
        TRY_SHOWS(desk.rowText("Callback list", 0), "Delivered");
    }

    void aJobIsCancelled()
    {
        Desk desk;
        desk.send(envelopes(100, "v3"));
        desk.api->call(client::replayDeadLetters({allLetters(), 1}));
        desk.open();
        desk.goTo("Jobs");
        desk.clickRow("Job list", 0);
        desk.click("Cancel job");
        TRY_SHOWS(desk.rowText("Job list", 0), "Cancelled|Replay");
    }

    void aLinkShowsAJobThatIsNotOnTheFirstPage()
    {
        Desk desk;
        const auto dryRun = [&] {
            protocol::ReplayRequest request{allLetters()};
            request.dryRun = true;
            return desk.api->call(client::replayDeadLetters(request)).value.id;
        };
        const QString oldest = dryRun();
        for (int more = 0; more < 100; ++more)
            dryRun();
        desk.open();
        desk.goTo("Jobs");
        desk.clickRow("Job list", 0);
        desk.find<ui::Page>("Jobs page").follow({ui::PageId::Jobs, ui::Link::Job{oldest}});
        TRY_SHOWS(desk.shownText(), oldest);
        QVERIFY(desk.find<ui::Table>("Job list").selectedRows().isEmpty());
        desk.clickRow("Job list", 1);
        QVERIFY(!desk.shownText().contains(oldest));
    }

    void aNewVersionDoesNotDependOnHowV2IsLaidOut()
    {
        Desk desk;
        desk.api->call(client::writeSchema("v2", R"({"title":"Two","properties":{"plan_version":{"enum":["v2"]}}})"));
        desk.open();
        desk.goTo("Schemas");
        QTRY_COMPARE(desk.rowsIn("Versions"), 3);
        desk.click("New version");
        QTRY_COMPARE(desk.code("Schema text").simplified().remove(' '),
                     R"({"properties":{"plan_version":{"type":"string"}}})");
    }

    void aSchemaIsTriedAsItIsTypedAndABrokenFileIsShown()
    {
        Desk desk;
        replacePrivateFile(desk.scratch.settings.schemasDir() + "/v9.json", R"({"type":"nonsense"})");
        desk.open();
        desk.goTo("Schemas");
        TRY_SHOWS(desk.code("Schema text"), "explain-envelope/text.json");
        desk.clickRow("Versions", 1);
        TRY_SHOWS(desk.code("Schema text"), "explain-envelope/v1.json");
        desk.find<QTabBar>("Ways to try it").setCurrentIndex(1);
        desk.find<ui::CodeEdit>("Sample envelope").setPlainText(envelope(0, "v1", "[]"));
        TRY_SHOWS(desk.label("Verdict on the schema"), "rejects the sample: raw_explain_output must be an object");
        QTest::keyClicks(&desk.find<ui::CodeEdit>("Schema text"), "x");
        TRY_SHOWS(desk.label("Verdict on the schema"), "not JSON");
        QVERIFY(!desk.find<QPushButton>("Save").isEnabled());
        desk.clickRow("Versions", 3);
        TRY_SHOWS(desk.shownText(), "which is no JSON type");
        desk.clickRow("Versions", 1);
        QVERIFY(desk.code("Schema text").startsWith('x'));
    }

    void aPastedLogIsMaskedOnRequest()
    {
        Desk desk;
        desk.open();
        desk.goTo("Send");
        desk.find<ui::CodeEdit>("Text to send")
            .setPlainText(readTextFile(sourcePath("tests/fixtures/forms/syslog-traditional-notime.log")));
        TRY_SHOWS(desk.banner("Verdict"), "UTC are assumed");
        desk.find<QCheckBox>("Mask literals").click();
        TRY_SHOWS(desk.rowText("Verdicts", 2), "|Valid|");
        const auto copied = [&] {
            desk.click("Copy as curl");
            return QApplication::clipboard()->text();
        };
        TRY_SHOWS(copied(), "(id = ?)");
        QVERIFY(!copied().contains("id = 1"));
    }

    void whatIsPastedOrDroppedIsJudgedSentAndSeenToArrive()
    {
        Desk desk;
        desk.open();
        desk.goTo("Send");
        auto& text = desk.find<ui::CodeEdit>("Text to send");
        text.setPlainText("- Plan: ");
        TRY_SHOWS(desk.banner("Verdict"), "FORMAT JSON");
        text.selectAll();
        QApplication::clipboard()->setText(readFile(sourcePath("tests/fixtures/raw/mysql_v2_G.txt")));
        text.paste();
        TRY_SHOWS(desk.rowText("Verdicts", 0), "|Valid|Partition ");
        QCOMPARE(desk.onTopic(), 0);
        desk.click("Send the records");
        TRY_SHOWS(desk.rowText("Verdicts", 0), "|Arrived|");

        desk.click("Copy as curl");
        const QString command = QApplication::clipboard()->text();
        QVERIFY(!command.contains(desk.gateway->firstToken()));
        QCOMPARE(QProcess::execute("sh", {"-c", "FOREBAY_TOKEN=" + desk.gateway->firstToken() + "; " + command +
                                                    " -fsS -o /dev/null"}),
                 0);

        const QString saved = desk.scratch.directory.filePath("journal é.log");
        const QByteArray inUtf16 = QStringEncoder(QStringConverter::Utf16LE, QStringConverter::Flag::WriteBom)(
            readTextFile(sourcePath("tests/fixtures/raw/auto_explain_pg18_stderr.log")).replace('\n', "\r\n"));
        replacePrivateFile(saved, inUtf16);
        drop(*text.viewport(), saved);
        TRY_SHOWS(desk.banner("Verdict"), "20 records ready");
        TRY_SHOWS(desk.rowText("Verdicts", 19), "|Valid|");
        desk.click("Send the records");
        TRY_SHOWS(desk.rowText("Verdicts", 19), "|Arrived|");
        QCOMPARE(desk.onTopic(), 22);
    }

    void theExampleTakesTheFilesPlaceAndItsRecordOpens()
    {
        Desk desk;
        const QString path = desk.scratch.directory.filePath("plans.ndjson");
        replacePrivateFile(path, envelopes(3).join('\n'));
        desk.open();
        desk.goTo("Send");
        drop(desk.find<ui::Page>("Send page"), path);
        TRY_SHOWS(desk.banner("Verdict"), "3 records ready");
        desk.click("Example");
        TRY_SHOWS(desk.banner("Verdict"), "1 record ready");
        QVERIFY(!desk.shownText().contains("plans.ndjson"));

        desk.send(QByteArrayList(1001, desk.code("Text to send").toUtf8()));
        QTRY_COMPARE(desk.onTopic(), 1001);
        TRY_SHOWS(desk.rowText("Verdicts", 0), "|Valid|");
        desk.click("Send the records");
        TRY_SHOWS(desk.rowText("Verdicts", 0), "offset 1001");
        desk.clickRow("Verdicts", 0);
        QTest::keyClick(&desk.find<ui::Table>("Verdicts"), Qt::Key_Return);
        QVERIFY(desk.find<QTreeWidget>("Plan nodes").topLevelItemCount() > 0);
        desk.find<QTabBar>("Record value views").setCurrentIndex(1);
        TRY_SHOWS(desk.code("Record value"), "Seq Scan");
        QCOMPARE(desk.find<ui::TableOf<protocol::TopicRecord>>("Records").selectedItem().value().offset, 1001);
        QVERIFY(desk.rowText("Records", 0).startsWith("1001|"));
    }

    void aViewerIsOfferedNothingThatItMayNotDo()
    {
        Desk desk;
        desk.send({"junk"});
        desk.open({.endpoints = {{.url = desk.endpoint().url, .token = desk.newToken({protocol::Role::Viewer})}}});
        TRY_SHOWS(desk.label("Mode"), "Role: viewer");
        desk.goTo("Dead letters");
        desk.clickRow("Dead letter list", 0);
        for (const char* name : {"Replay", "Discard", "Export", "Edit", "Search in payloads"})
            QVERIFY2(!desk.find<QWidget>(name).isEnabled() && desk.find<QWidget>(name).toolTip().contains("viewer"),
                     name);
        desk.goTo("Send");
        TRY_SHOWS(desk.shownText(), "not open to this token");
    }

    void aFleetIsSummedUpAndALostGatewayIsStaleUntilItIsBack()
    {
        Desk first({{"gateway_id", {"first"}}});
        Desk second({{"gateway_id", {"second"}}});
        first.open({.endpoints = {first.endpoint(), second.endpoint()}});
        TRY_SHOWS(first.rowText("Gateways", 1), "|Healthy|");
        TRY_SHOWS(first.banner("Fleet summary"), "All 2 gateways are healthy");
        second.gateway.reset();
        TRY_SHOWS(first.banner("Fleet summary"), "1 of 2 gateways needs attention");
        first.clickRow("Gateways", 1);
        first.click("Open gateway");
        TRY_SHOWS(first.banner("Connection"), "stale");
        QCOMPARE(first.label("Intake state"), "Stale");
        second.start();
        QTRY_COMPARE(first.label("Intake state"), "Ready");
    }

    void everyPageOpensByKeyboardFitsASmallScreenAndNamesItsControls()
    {
        Desk desk;
        desk.open();
        for (int key = Qt::Key_1; const QString page : {"Overview", "Partitions", "Dead letters", "Jobs", "Callbacks",
                                                        "Schemas", "Send", "Sources", "Incidents"}) {
            QTest::keyClick(desk.window.get(), Qt::Key(key++), Qt::ControlModifier);
            desk.find<ui::Page>(page + " page");
        }
        desk.goTo("Find");
        QVERIFY(desk.window->minimumSizeHint().width() <= 1280 && desk.window->minimumSizeHint().height() <= 680);
        for (const QWidget* each : desk.window->findChildren<QWidget*>()) {
            const bool isPart = each->window() != desk.window.get() ||
                                qobject_cast<QAbstractItemView*>(each->parent()) ||
                                each->objectName().startsWith("qt_");
            if ((each->focusPolicy() & Qt::TabFocus) != 0 && !isPart && !each->focusProxy())
                QVERIFY2(!each->accessibleName().isEmpty(), each->metaObject()->className());
            if (const auto* label = qobject_cast<const QLabel*>(each))
                QVERIFY(label->textFormat() == Qt::PlainText || label->text().isEmpty());
        }
    }

    void theLayoutIsRemembered()
    {
        Desk desk;
        desk.open();
        desk.goTo("Jobs");
        desk.find<ui::Table>("Job list").setColumnWidth(1, 211);
        desk.open();
        desk.goTo("Jobs");
        QCOMPARE(desk.find<ui::Table>("Job list").columnWidth(1), 211);
    }
};

const bool pagesTest = registered<PagesTest>();

} // namespace forebay::test

#include "pages_test.moc"
