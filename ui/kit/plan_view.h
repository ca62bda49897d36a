#pragma once

#include "kit/code_view.h"
#include "kit/plan_outline.h"

class QTreeWidget;

namespace forebay::ui {

class Tabs;

// A record as a plan: its origin, its statement and its tree, with the exact bytes on a second tab. What is no plan is
// shown only as bytes.
class PlanView : public QWidget
{
public:
    explicit PlanView(const QString& name);

    void show(const QByteArray& envelope);
    void showMessage(const QString& message);

private:
    void showOutline(const std::optional<PlanOutline>& outline);
    void fillTree(const std::vector<PlanNode>& nodes);
    void selectNextMatch(int skipped);

    Label* m_origin;
    CodeEdit* m_statement;
    QTreeWidget* m_tree;
    Label* m_detail;
    QLineEdit* m_search;
    PayloadView* m_bytes;
    Tabs* m_tabs;
};

} // namespace forebay::ui
