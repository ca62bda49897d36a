#include "console/desk.h"
#include "kit/plan_outline.h"

#include <QTabBar>
#include <QTreeWidget>

namespace forebay::test {

class FindPageTest : public QObject
{
    Q_OBJECT

    // With ' for ", since moc cannot read raw strings.
    static QByteArray json(QByteArray text) { return text.replace('\'', '"'); }

    static QStringList outlineOf(const QByteArray& plan)
    {
        QStringList lines;
        for (const ui::PlanNode& node :
             ui::PlanOutline::of(envelope(0, "v2", json(plan))).value_or(ui::PlanOutline()).nodes)
            lines += QString("%1 %2|%3|%4|%5")
                         .arg(node.depth)
                         .arg(node.title)
                         .arg(node.rows.value_or(-1))
                         .arg(node.cost.value_or(-1))
                         .arg(node.millis.value_or(-1));
        return lines;
    }

private Q_SLOTS:
    void aPlanIsFoundBySourceAndMinuteAndRead()
    {
        const QByteArray plan =
            json("{'Query Text': 'SELECT <b>1</b>', 'Plan': {'Node Type': 'Limit', 'Plans': [{'Node Type': 'Seq Scan', "
                 "'Relation Name': 'orders', 'Filter': '(total > 5)'}]}}");
        Desk desk;
        desk.send(envelopes(300));
        desk.send({envelope(7, "v1", plan)}, desk.newToken({protocol::Role::Ingest, "db-1"}));
        QCOMPARE(desk.onTopic(), 301);
        const protocol::FoundRecord sent = desk.api->call(client::findRecords({.source = "db-1"})).value.items.at(0);
        desk.open();

        QTest::keyClick(desk.window.get(), Qt::Key_K, Qt::ControlModifier);
        QTRY_VERIFY(desk.find<QLineEdit>("What to find").hasFocus());
        desk.type("What to find", "db-1 " + sent.queryHash.value_or("").toUpper());
        desk.type("When", formatTime(sent.acceptedAt).mid(11, 5));
        QTest::keyClick(&desk.find<QLineEdit>("When"), Qt::Key_Return);
        TRY_SHOWS(desk.rowText("Found records", 0), "On the topic|db-1");
        QCOMPARE(desk.rowsIn("Found records"), 1);
        QCOMPARE(desk.code("Statement"), "SELECT <b>1</b>");
        desk.type("Search the plan", "total");
        QCOMPARE(desk.find<QTreeWidget>("Plan nodes").currentItem()->text(0), "Seq Scan on orders");
        desk.find<QTabBar>("Record value views").setCurrentIndex(1);
        TRY_SHOWS(desk.code("Record value"), "raw_explain_output");

        desk.type("When", "2001-01-01 10:02");
        desk.click("Start the search");
        TRY_SHOWS(desk.label("Search outcome"), "0 records");
    }

    void aRejectedRecordLeadsToItsDeadLetter()
    {
        Desk desk;
        desk.send({"other"});
        desk.send({envelope(7, "v9")}, desk.newToken({protocol::Role::Ingest, "db-1"}));
        QTRY_COMPARE(desk.api->call(client::listDeadLetters({}, {})).value.total, 2);
        desk.open();
        desk.goTo("Find");
        desk.type("What to find", "db-1");
        desk.click("Start the search");
        desk.click("Open in Dead letters");
        QTRY_COMPARE(desk.rowsIn("Dead letter list"), 1);
    }

    void eachEnginesPlanHasAnOutline()
    {
        QCOMPARE(
            outlineOf(
                "[{'Plan': {'Node Type': 'Hash Join', 'Join Type': 'Left', 'Total Cost': 9, 'Plan Rows': 1, 'Actual "
                "Rows': 2, 'Actual Loops': 3, 'Actual Total Time': 0.5, 'Plans': [{'Node Type': 'Result'}]}}]"),
            QStringList({"0 Hash Join (left)|6|9|1.5", "1 Result|-1|-1|-1"}));
        QCOMPARE(outlineOf("{'query_block': {'cost_info': {'query_cost': '4.5'}, 'nested_loop': [{'table': "
                           "{'table_name': 'a', 'access_type': 'ref', 'key': 'k', 'rows_examined_per_scan': 7}}]}}"),
                 QStringList({"0 query block|-1|4.5|-1", "1 a: ref using k|7|-1|-1"}));
        QCOMPARE(outlineOf("{'query_plan': {'operation': 'Sort', 'inputs': [{'operation': 'Table scan on a', "
                           "'estimated_rows': 3, 'estimated_total_cost': 2}]}}"),
                 QStringList({"0 Sort|-1|-1|-1", "1 Table scan on a|3|2|-1"}));
        QCOMPARE(outlineOf("{'other': {'thing': 1}}"), QStringList());
    }
};

const bool findPageTest = registered<FindPageTest>();

} // namespace forebay::test

#include "find_test.moc"
