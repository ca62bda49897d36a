#include "console/desk.h"
#include "console/relay.h"

#include <QSpinBox>
#include <QTabBar>

namespace forebay::test {

// What the console does when an answer is late, lost or a failure.
class LateAnswersTest : public QObject
{
    Q_OBJECT

    struct RelayedDesk : Desk
    {
        void openAt(const QString& page)
        {
            open({.endpoints = {relay.endpoint()}});
            goTo(page);
        }

        Relay relay{endpoint()};
    };

private Q_SLOTS:
    void anExportWarnsOfDamagedLetters()
    {
        RelayedDesk desk;
        desk.send({"junk"});
        desk.openAt("Dead letters");
        desk.relay.answer(":export", {{"items", QJsonArray{QJsonObject{{"payload_base64", "b25l"}},
                                                           QJsonObject{{"payload_base64", QJsonValue()}}}},
                                      {"next", QJsonValue()}});
        desk.click("Export");
        desk.chooseFile(desk.scratch.directory.filePath("export.ndjson"));
        TRY_SHOWS(desk.banner("Notice"), "Exported 1 dead letter");
        QVERIFY(desk.banner("Notice").endsWith("damaged in the store: 1 dead letter."));
    }

    void aSendWhoseAnswerIsLostIsStoredOnce()
    {
        RelayedDesk desk;
        desk.openAt("Send");
        desk.click("Example");
        TRY_SHOWS(desk.rowText("Verdicts", 0), "|Valid|");
        desk.relay.hold("/plans ");
        desk.click("Send the records");
        QTRY_VERIFY(desk.relay.isHolding());
        QTest::keyClicks(&desk.find<ui::CodeEdit>("Text to send"), "x");
        desk.relay.cut();
        TRY_SHOWS(desk.banner("Verdict"), "not known whether");

        desk.relay.refuse("/plans ");
        desk.click("Send the records");
        TRY_SHOWS(desk.banner("Verdict"), "not known whether this was stored. The relay refuses.");
        desk.relay.release();
        desk.click("Send the records");
        TRY_SHOWS(desk.rowText("Verdicts", 0), "|Arrived|");
        QCOMPARE(desk.onTopic(), 1);

        desk.click("Send the records");
        QTRY_COMPARE(desk.onTopic(), 2);
    }

    void aListSaysThatItIsStaleAndKeepsItsPage()
    {
        RelayedDesk desk;
        desk.send(envelopes(250, "v3"));
        desk.openAt("Dead letters");
        TRY_SHOWS(desk.shownText(), "1–100 of 250");
        desk.relay.refuse(R"(/dead-letters\?)");
        desk.click("Next page");
        TRY_SHOWS(desk.label("Dead letter list failure"), "The relay refuses.");
        desk.relay.release();
        QTRY_VERIFY(!desk.shownText().contains("The relay refuses."));
        QVERIFY(desk.shownText().contains("1–100 of 250"));
        desk.click("Next page");
        TRY_SHOWS(desk.shownText(), "101–200 of 250");
    }

    void aLiveTailSaysThatItIsStale()
    {
        RelayedDesk desk;
        desk.send(envelopes(100));
        desk.openAt("Partitions");
        desk.find<QTabBar>("Partition views").setCurrentIndex(1);
        QTRY_VERIFY(desk.rowsIn("Records") > 0);
        desk.relay.refuse("/records");
        TRY_SHOWS(desk.label("Records failure"), "The relay refuses.");
    }

    void aSchemaThatIsNotFetchedSaysWhyAndTakesNoTyping()
    {
        RelayedDesk desk;
        desk.relay.refuse("/schemas/text");
        desk.openAt("Schemas");
        TRY_SHOWS(desk.shownText(), "The relay refuses.");
        desk.relay.hold("/schemas/text");
        desk.click("Try again");
        QTRY_VERIFY(desk.relay.isHolding());
        QVERIFY(desk.find<ui::CodeEdit>("Schema text").isReadOnly());
        desk.relay.release();
        TRY_SHOWS(desk.code("Schema text"), "text.json");
        QVERIFY(!desk.find<ui::CodeEdit>("Schema text").isReadOnly());
    }

    void aLateSaveLeavesAnotherVersionsDraftAlone()
    {
        RelayedDesk desk;
        desk.openAt("Schemas");
        TRY_SHOWS(desk.code("Schema text"), "text.json");
        auto& text = desk.find<ui::CodeEdit>("Schema text");
        QTest::keyClicks(&text, " ");
        desk.relay.hold("^PUT");
        desk.click("Save");
        QTRY_VERIFY(desk.relay.isHolding());
        desk.clickRow("Versions", 2);
        TRY_SHOWS(desk.code("Schema text"), "v2.json");
        QTest::keyClicks(&text, "draft");
        desk.relay.release();
        TRY_SHOWS(desk.banner("Notice"), "text is in force");
        TRY_SHOWS(desk.rowText("Versions", 0), "Stored");
        QCOMPARE(desk.find<QLineEdit>("Version name").text(), "v2");
        QVERIFY(desk.code("Schema text").startsWith("draft") && text.document()->isModified());
    }

    void aLateResubmitLeavesAnotherLetterAlone()
    {
        RelayedDesk desk;
        desk.send({"one", "two"});
        desk.openAt("Dead letters");
        desk.clickRow("Dead letter list", 1);
        desk.click("Edit");
        desk.find<ui::CodeEdit>("Edited copy").setPlainText(envelope(0));
        desk.relay.hold(":resubmit");
        desk.click("Resubmit");
        QTRY_VERIFY(desk.relay.isHolding());
        desk.clickRow("Dead letter list", 0);
        desk.click("Edit");
        const auto& editor = desk.find<ui::CodeEdit>("Edited copy");
        desk.relay.release();
        TRY_SHOWS(desk.banner("Notice"), "was accepted");
        QVERIFY(editor.isVisible());
    }

    void aHistoryGoesWithItsLetter()
    {
        RelayedDesk desk;
        desk.send({"one", "two"});
        desk.openAt("Dead letters");
        desk.clickRow("Dead letter list", 0);
        desk.find<QTabBar>("Dead letter views").setCurrentIndex(1);
        QTRY_VERIFY(desk.rowsIn("History") > 0);
        desk.relay.hold(R"(/dead-letters/[\w-]{36} )");
        desk.clickRow("Dead letter list", 1);
        QCOMPARE(desk.rowsIn("History"), 0);
    }

    void aCancelThatFailsIsShown()
    {
        RelayedDesk desk;
        desk.send(envelopes(100, "v3"));
        desk.openAt("Dead letters");
        desk.click("Replay");
        desk.find<QSpinBox>("Records a second").setValue(1);
        desk.click("Start the replay");
        desk.relay.refuse(":cancel");
        desk.click("Cancel the replay");
        TRY_SHOWS(desk.shownText(), "could not be cancelled. The relay refuses.");
    }
};

const bool lateAnswersTest = registered<LateAnswersTest>();

} // namespace forebay::test

#include "late_answers_test.moc"
