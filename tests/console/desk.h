#pragma once

#include "console/main_window.h"
#include "gateway/gateway.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "kit/code_view.h"
#include "kit/table.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QMessageBox>

namespace forebay::test {

// A real window on a real pipeline, worked as a user would: controls are found by their accessible names.
class Desk
{
public:
    explicit Desk(const SettingValues& flags = {}) : scratch(flags)
    {
        start();
        scratch.settings.listenPort = quint16(QUrl(gateway->address().url).port());
        api = std::make_unique<client::ApiClient>(endpoint());
    }

    void start() { gateway = std::make_unique<Gateway>(scratch.settings, QProcessEnvironment()); }
    client::Endpoint endpoint() const { return {.url = gateway->address().url, .token = gateway->firstToken()}; }

    void open(client::ConsoleTargets targets = {client::ConsoleTargets::Mode::Embedded})
    {
        if (targets.endpoints.empty())
            targets.endpoints = {endpoint()};
        window = std::make_unique<ui::MainWindow>(targets);
        window->resize(1280, 720);
        window->show();
        window->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window.get()));
    }

    void goTo(const QString& page)
    {
        click(page);
        for (QAbstractItemModel* model : window->findChildren<ui::RowsModel*>()) {
            if (!model->findChild<QAbstractItemModelTester*>())
                new QAbstractItemModelTester(model, model);
        }
    }

    // Waits for it to show. Throws if it does not, which fails the test.
    template <typename Widget>
    Widget& find(const QString& name, bool enabled = false) const
    {
        Widget* found = nullptr;
        const bool shows = QTest::qWaitFor(
            [&] {
                for (QWidget* each : window->findChildren<QWidget*>()) {
                    if (each->accessibleName() == name && each->isVisible() && (!enabled || each->isEnabled()) &&
                        !found)
                        found = dynamic_cast<Widget*>(each);
                }
                return found != nullptr;
            },
            20'000);
        if (!shows)
            throw std::runtime_error("nothing shows that is named " + name.toStdString());
        return *found;
    }

    void click(const QString& name) const { QTest::mouseClick(&find<QAbstractButton>(name, true), Qt::LeftButton); }
    QString label(const QString& name) const { return find<QLabel>(name).text(); }
    QString banner(const QString& name) const { return find<ui::Banner>(name).text(); }
    QString code(const QString& name) const { return find<ui::CodeEdit>(name).toPlainText(); }
    int rowsIn(const QString& table) const { return find<ui::Table>(table).rows().rowCount(); }

    void type(const QString& name, const QString& text) const
    {
        find<QLineEdit>(name).clear();
        QTest::keyClicks(&find<QLineEdit>(name), text);
    }

    void pick(const QString& name, const QString& option) const { find<QComboBox>(name).setCurrentText(option); }

    QString rowText(const QString& table, int row) const
    {
        const ui::RowsModel& rows = find<ui::Table>(table).rows();
        QStringList texts;
        for (int column = 0; column < rows.columnCount(); ++column)
            texts += rows.index(row, column).data().toString();
        return texts.join('|');
    }

    void clickRow(const QString& name, int row, Qt::KeyboardModifiers modifiers = {}) const
    {
        const auto& table = find<ui::Table>(name);
        QTRY_VERIFY(table.rows().rowCount() > row);
        QTest::mouseClick(table.viewport(), Qt::LeftButton, modifiers,
                          table.visualRect(table.rows().index(row, 0)).center());
    }

    void chooseFile(const QString& path) const
    {
        auto* chooser = window->findChild<QFileDialog*>();
        Q_EMIT chooser->fileSelected(path);
        chooser->close();
    }

    void agreeTo(const QString& question) const
    {
        const QMessageBox* asking = window->findChild<QMessageBox*>();
        QVERIFY(asking && asking->text().contains(question) &&
                asking->defaultButton() == asking->button(QMessageBox::Cancel));
        for (QAbstractButton* each : asking->buttons()) {
            if (asking->buttonRole(each) == QMessageBox::DestructiveRole)
                each->click();
        }
    }

    // All the text that the window shows in labels and fields.
    QString shownText() const
    {
        QStringList texts;
        for (const QLabel* each : window->findChildren<QLabel*>())
            texts += each->isVisible() ? each->text() : QString();
        for (const QLineEdit* each : window->findChildren<QLineEdit*>())
            texts += each->displayText();
        return texts.join('\n');
    }

    void send(const QByteArrayList& records, const QString& token = {}) const
    {
        client::Endpoint sender = endpoint();
        sender.token = token.isEmpty() ? sender.token : token;
        client::ApiClient(sender).call(client::sendPlans(records.join('\n'), {}));
    }

    QString newToken(const protocol::TokenRequest& request) const
    {
        return api->call(client::createToken(request)).value.token;
    }

    qint64 onTopic() const
    {
        qint64 count = 0;
        const protocol::Topic topic = api->call(client::readTopic("explain_plans_raw")).value;
        for (const protocol::TopicPartition& partition : topic.partitions)
            count += partition.endOffset.value_or(0);
        return count;
    }

    Scratch scratch;
    std::unique_ptr<Gateway> gateway;
    std::unique_ptr<client::ApiClient> api;
    std::unique_ptr<ui::MainWindow> window;
};

inline protocol::LetterSelection allLetters()
{
    return {.filter = protocol::DeadLetterFilter()};
}

inline QByteArrayList envelopes(int count, const QByteArray& version = "v1", const QByteArray& plan = R"({"Plan":{}})")
{
    QByteArrayList made;
    for (int number = 0; number < count; ++number)
        made += envelope(number, version, plan);
    return made;
}

} // namespace forebay::test

// Waits for a text to hold another, and shows the first if it never does.
#define TRY_SHOWS(text, part)                                                                                          \
    QTRY_VERIFY2_WITH_TIMEOUT((text).contains(part), qPrintable(text), 20'000) // NOLINT(*-macro-usage)
