#pragma once

#include "client/console_targets.h"
#include "pages/page.h"

#include <QMap>

class QStackedWidget;

namespace forebay::ui {

class RailButton;

class MainWindow : public QWidget
{
public:
    explicit MainWindow(const client::ConsoleTargets& targets);
    ~MainWindow() override;
    Q_DISABLE_COPY_MOVE(MainWindow)

    Page& showPage(PageId id);

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    Session& session() const { return *m_sessions[m_gateway->currentIndex()]; }
    QWidget* makeRail();
    QPushButton* makeAppearanceButton();
    Page& pageFor(PageId id);
    void follow(const Link& link);
    void showState();
    void showBadges(Tone health);
    void showConnection();
    QString modeInWords() const;
    QString unfinishedWork() const;

    const client::ConsoleTargets m_targets;
    QList<Session*> m_sessions;
    QComboBox* m_gateway;
    QMap<PageId, RailButton*> m_buttons;
    PageId m_current = PageId::Overview;
    // Made when first shown, by gateway and page.
    std::map<std::pair<int, PageId>, Page*> m_pages;
    QStackedWidget* m_stack;
    Banner* m_connectionBanner = new Banner;
    Pill* m_health = new Pill;
    Label* m_mode = new Label({}, TextStyle::Caption, Tone::Muted, Label::Overflow::Wrap);
    QWidget* m_connectionArea = nullptr;
    bool m_mayClose = false;
};

} // namespace forebay::ui
