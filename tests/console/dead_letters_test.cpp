#include "base/files.h"
#include "console/desk.h"
#include "crypto/ids.h"

#include <QSpinBox>
#include <QTabBar>
#include <QTextDocumentFragment>

namespace forebay::test {

class DeadLettersPageTest : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void theStoryOfAgentsThatUpgradeBeforeTheGateway()
    {
        Desk desk;
        desk.open();
        desk.send(envelopes(50'000, "v3"), desk.newToken({protocol::Role::Ingest, "orders-db"}));
        desk.send({"junk"});
        TRY_SHOWS(desk.shownText(), "records were rejected");
        desk.goTo("Dead letters");
        TRY_SHOWS(desk.rowText("Groups", 0), R"(50,000|plan_version "v3" has no schema|orders-db)");
        desk.clickRow("Groups", 0);
        TRY_SHOWS(desk.label("Count of dead letters"), "50,000 dead letters");
        desk.click("Replay");
        desk.click("Dry run");
        TRY_SHOWS(desk.label("Replay outcome"), "0 would pass, 50,000 would fail");

        desk.goTo("Schemas");
        QTRY_COMPARE(desk.rowsIn("Versions"), 3);
        desk.click("New version");
        QCOMPARE(desk.find<QLineEdit>("Version name").text(), "v3");
        desk.click("See how many would pass");
        TRY_SHOWS(desk.label("Replay outcome"), "50,000 would pass, 0 would fail");
        desk.click("Save");
        QTRY_COMPARE(desk.rowsIn("Versions"), 4);
        desk.click("Show them");

        TRY_SHOWS(desk.label("Count of dead letters"), "50,000 dead letters");
        desk.click("Replay");
        desk.click("Start the replay");
        TRY_SHOWS(desk.label("Replay outcome"), "Replaying, ");
        desk.click("Cancel the replay");
        TRY_SHOWS(desk.label("Replay outcome"), "Cancelled.");
        desk.find<QSpinBox>("Records a second").setValue(1'000'000);
        desk.click("Start the replay");
        QTRY_VERIFY_WITH_TIMEOUT(desk.label("Replay outcome").endsWith("replayed, 0 failed again"), 120'000);
        QCOMPARE(desk.onTopic(), 50'000);
        desk.find<QTabBar>("Dead letters or audit").setCurrentIndex(1);
        TRY_SHOWS(desk.rowText("Audit trail", 0), "operator|Replay|");
    }

    void theRepairForArraysIsSuggested()
    {
        Desk desk;
        desk.send(envelopes(3, "v1", "[{}]"));
        desk.open();
        desk.goTo("Dead letters");
        desk.clickRow("Groups", 0);
        desk.find<QPushButton>("Replay", true);
        QTest::keyClick(desk.window.get(), Qt::Key_R, Qt::ControlModifier);
        QCOMPARE(desk.find<QLineEdit>("Set fields").text(), "plan_version=v2");
        desk.click("Start the replay");
        TRY_SHOWS(desk.label("Replay outcome"), "3 replayed");
        QVERIFY(!desk.find<QPushButton>("Start the replay").isEnabled());
    }

    void restoringAWholeListAsksFirst()
    {
        Desk desk;
        desk.send({"one", "two"});
        desk.api->call(client::discardDeadLetters({allLetters()}));
        desk.open();
        desk.goTo("Dead letters");
        desk.pick("State", "Discarded");
        desk.click("Restore");
        desk.agreeTo("Restore all 2 dead letters");
        TRY_SHOWS(desk.banner("Notice"), "Restored 2");
    }

    void anUnknownVersionLeadsToANewSchema()
    {
        Desk desk;
        desk.open();
        desk.send(envelopes(20, "v7"));
        TRY_SHOWS(desk.shownText(), "Group the dead letters by cause");
        desk.goTo("Dead letters");
        desk.clickRow("Dead letter list", 0);
        desk.click("Open in Schemas");
        QTRY_COMPARE(desk.find<QLineEdit>("Version name").text(), "v7");
        desk.click("See how many would pass");
        TRY_SHOWS(desk.label("Replay outcome"), "20 would pass");
    }

    void aFaultIsMarkedEditedAndResubmittedWithItsNumbersExact()
    {
        const QByteArray plan = R"({"Id":123456789012345678901234567890,"Cost":0.100,"Rows":Infinity})";
        Desk desk;
        desk.send({envelope(0, "v1", plan)});
        desk.open();
        desk.goTo("Dead letters");
        desk.clickRow("Dead letter list", 0);
        TRY_SHOWS(desk.code("Payload"), "\"Id\": 123456789012345678901234567890,\n    \"Cost\": 0.100");
        QCOMPARE(desk.find<ui::CodeEdit>("Payload").extraSelections().constLast().cursor.selectionStart(),
                 desk.code("Payload").indexOf("Infinity"));

        desk.click("Edit");
        TRY_SHOWS(desk.label("Verdict on the copy"), "Still rejected");
        QVERIFY(!desk.find<QPushButton>("Resubmit").isEnabled());
        auto& editor = desk.find<ui::CodeEdit>("Edited copy");
        QVERIFY(editor.find("Infinity"));
        QTest::keyClicks(&editor, "7");
        desk.click("Resubmit");
        TRY_SHOWS(desk.banner("Notice"), "was accepted");

        desk.goTo("Partitions");
        desk.find<QTabBar>("Partition views").setCurrentIndex(1);
        QTRY_COMPARE(desk.find<QComboBox>("Partition").count(), 12);
        desk.pick("Partition", "Partition " + QString::number(partitionOf(envelope(0).mid(15, 32).toStdString(), 12)));
        desk.clickRow("Records", 0);
        TRY_SHOWS(desk.code("Record value"),
                  "\"Id\": 123456789012345678901234567890,\n    \"Cost\": 0.100,\n    \"Rows\": 7");
    }

    void searchDiscardUndoExportAndPurge()
    {
        Desk desk;
        desk.send({"one", "two", "three"});
        desk.open();
        desk.goTo("Dead letters");
        desk.type("Search in payloads", "t");
        TRY_SHOWS(desk.label("Count of dead letters"), "2 dead letters");
        desk.send({"too late to be counted"});
        desk.click("Discard");
        desk.agreeTo("Discard all 2 dead letters");
        TRY_SHOWS(desk.banner("Notice"), "Discarded 2");
        desk.click("Undo");
        TRY_SHOWS(desk.banner("Notice"), "Restored 2");

        desk.type("Search in payloads", "");
        QTRY_COMPARE(desk.rowsIn("Dead letter list"), 4);
        desk.clickRow("Dead letter list", 1);
        desk.clickRow("Dead letter list", 3, Qt::ControlModifier);
        desk.click("Discard");
        TRY_SHOWS(desk.banner("Notice"), "Discarded 2");
        desk.pick("State", "Discarded");
        desk.click("Export");
        const QString path = desk.scratch.directory.filePath("export.ndjson");
        desk.chooseFile(path);
        TRY_SHOWS(desk.banner("Notice"), "Exported 2");
        QCOMPARE(readFile(path), "one\nthree\n");

        desk.click("Purge");
        desk.agreeTo("Delete 2 dead letters");
        TRY_SHOWS(desk.banner("Notice"), "Deleted 2");
    }

    void markupStaysTextAndAHugePayloadIsShownInPart()
    {
        Desk desk;
        desk.api->call(client::writeSchema("v2", R"({"required":["<h1>&amp;</h1>"]})"));
        desk.send({envelope(0, "v2", "\"<h1>&amp;</h1>" + QByteArray(16'000'000, 'x') + '"')});
        desk.open();
        desk.goTo("Dead letters");
        desk.clickRow("Dead letter list", 0);
        TRY_SHOWS(desk.code("Payload"), "<h1>&amp;</h1>");
        QVERIFY(desk.code("Payload").size() < 30'000 && desk.label("Detail").contains("<h1>&amp;</h1>"));
        const QString toolTip = desk.find<ui::Table>("Groups").rows().index(0, 1).data(Qt::ToolTipRole).toString();
        QVERIFY(QTextDocumentFragment::fromHtml(toolTip).toPlainText().contains("<h1>&amp;</h1>"));
        desk.click("Later part");
        QVERIFY(!desk.code("Payload").contains("<h1>"));
    }
};

const bool deadLettersPageTest = registered<DeadLettersPageTest>();

} // namespace forebay::test

#include "dead_letters_test.moc"
