#pragma once

#include <QStackedWidget>
#include <QTabBar>

namespace forebay::ui {

// Panes under a tab bar that may be placed anywhere, such as beside a page's title.
class Tabs : public QStackedWidget
{
public:
    Tabs(const QString& name, const QList<std::pair<QString, QWidget*>>& panes,
         const std::function<void()>& onChange = {})
        : m_bar(new QTabBar)
    {
        m_bar->setAccessibleName(name);
        m_bar->setExpanding(false);
        m_bar->setUsesScrollButtons(false);
        for (const auto& [title, pane] : panes) {
            m_bar->addTab(title);
            addWidget(pane);
        }
        connect(m_bar, &QTabBar::currentChanged, this, [this, onChange](int index) {
            setCurrentIndex(index);
            if (onChange)
                onChange();
        });
    }

    QTabBar* bar() const { return m_bar; }

private:
    QTabBar* m_bar;
};

} // namespace forebay::ui
