#include "console/desk.h"

#include <QClipboard>
#include <QRegularExpression>
#include <QTabBar>
#include <QTcpServer>

namespace forebay::test {

class SourcesPageTest : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void aNewTokenSendsIsLimitedAndIsRevoked()
    {
        Desk desk;
        desk.open();
        desk.goTo("Sources");
        desk.find<QTabBar>("Source views").setCurrentIndex(2);
        desk.type("Token name", "not a slug");
        desk.click("Create token");
        TRY_SHOWS(desk.label("Token failure"), "name");
        desk.type("Token name", "db-1");
        desk.click("Create token");
        const QString token =
            QRegularExpression("fby_[A-Za-z0-9_-]+").match(desk.code("Command with the new token")).captured();
        desk.send(envelopes(30), token);

        desk.find<QTabBar>("Source views").setCurrentIndex(0);
        TRY_SHOWS(desk.rowText("Source list", 0), "|30|0|0|");
        desk.clickRow("Source list", 0);
        desk.type("Rate limit", "many");
        desk.click("Save rules");
        TRY_SHOWS(desk.banner("Notice"), "whole number");
        desk.type("Rate limit", "500");
        desk.type("Expected every", "10m");
        desk.click("Save rules");
        TRY_SHOWS(desk.rowText("Source list", 0), "at most 500/s, expected every 10 min");

        desk.find<QTabBar>("Source views").setCurrentIndex(2);
        QVERIFY(std::ranges::none_of(desk.window->findChildren<QPlainTextEdit*>(),
                                     [&](const QPlainTextEdit* each) { return each->toPlainText().contains(token); }));
        desk.clickRow("Token list", 0);
        desk.click("Revoke");
        desk.agreeTo("Revoke the token db-1");
        QTRY_COMPARE(desk.rowsIn("Token list"), 0);
        QVERIFY_THROWS_EXCEPTION(Failure, desk.send(envelopes(1), token));
    }

    void aHotFingerprintLeadsToItsSourceAndIsSampled()
    {
        Desk desk;
        desk.open();
        desk.send(envelopes(50), desk.newToken({protocol::Role::Ingest, "steady"}));
        desk.send(QByteArrayList(1000, envelope(77)), desk.newToken({protocol::Role::Ingest, "flooder"}));
        desk.goTo("Partitions");
        TRY_SHOWS(desk.rowText("Hot fingerprints", 0), "flooder");
        const QString fingerprint = desk.rowText("Hot fingerprints", 0).section('|', 0, 0);
        desk.clickRow("Hot fingerprints", 0);
        QTest::keyClick(&desk.find<ui::Table>("Hot fingerprints"), Qt::Key_Return);
        QTRY_COMPARE(desk.rowsIn("Source list"), 1);
        desk.clickRow("Source list", 0);
        TRY_SHOWS(desk.label("Hottest fingerprint"), fingerprint);
        desk.click("Sample it…");
        desk.type("Share to keep", "0%");
        desk.click("Start sampling");
        desk.agreeTo(fingerprint);
        TRY_SHOWS(desk.rowText("Sampling list", 0), fingerprint);
        desk.send(QByteArrayList(200, envelope(77)));
        TRY_SHOWS(desk.rowText("Sampling list", 0), "|200|");
        desk.clickRow("Sampling list", 0);
        desk.click("End sampling");
        QTRY_COMPARE(desk.rowsIn("Sampling list"), 0);
    }

    void anOutageCanBeReportedAfterARestart()
    {
        QTcpServer silent;
        QVERIFY(silent.listen(QHostAddress::LocalHost));
        Desk desk({{"kafka_brokers", {"127.0.0.1:" + QString::number(silent.serverPort())}}});
        desk.open();
        desk.send(envelopes(40));
        desk.goTo("Incidents");
        TRY_SHOWS(desk.rowText("Incident list", 0), "Open");
        desk.gateway.reset();
        desk.scratch.settings.kafkaBrokers = "embedded";
        desk.start();
        TRY_SHOWS(desk.rowText("Incident list", 0), "Ended");
        desk.click("Copy as text");
        const QString report = QApplication::clipboard()->text();
        QVERIFY2(report.contains("No Kafka broker answers") && report.contains("Nothing was lost") &&
                     report.contains(" to 20"),
                 qPrintable(report));
    }

    void goingToAnOffsetSelectsItOrSaysWhereThePartitionEnds()
    {
        Desk desk({{"partitions", {"1"}}});
        desk.send(envelopes(700));
        desk.open();
        desk.goTo("Partitions");
        desk.find<QTabBar>("Partition views").setCurrentIndex(1);
        QTRY_COMPARE(desk.rowsIn("Records"), 100);
        desk.type("Go to offset", "557");
        QTest::keyClick(&desk.find<QLineEdit>("Go to offset"), Qt::Key_Return);
        TRY_SHOWS(desk.rowText("Records", desk.find<ui::Table>("Records").selectedRows().value(0, -1)), "557|");
        desk.type("Go to offset", "700");
        QTest::keyClick(&desk.find<QLineEdit>("Go to offset"), Qt::Key_Return);
        TRY_SHOWS(desk.find<ui::CodeEdit>("Record value").placeholderText(), "its next will be at 700");
    }
};

const bool sourcesPageTest = registered<SourcesPageTest>();

} // namespace forebay::test

#include "sources_test.moc"
