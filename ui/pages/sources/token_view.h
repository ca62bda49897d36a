#pragma once

#include "kit/choice.h"
#include "kit/code_view.h"
#include "pages/remote_list.h"

namespace forebay::ui {

// Lists, creates and revokes tokens.
class TokenView : public QWidget
{
public:
    explicit TokenView(Session& session);

    void refresh();

protected:
    void hideEvent(QHideEvent* event) override;

private:
    void showFailureOf(const client::RawReply& reply);
    void create();
    void showCreated(const protocol::CreatedToken& created);
    void revokeChosen();
    void enableActions();

    using TokenList = RemoteListOf<protocol::List<protocol::Token>>;

    Session& m_session;
    TokenList* m_tokens;
    QLineEdit* m_name;
    Choice<protocol::Role> m_role;
    QLineEdit* m_tenant;
    QPushButton* m_create;
    QPushButton* m_revoke;
    Label* m_failure;
    CodeEdit* m_command;
    QWidget* m_created;
};

} // namespace forebay::ui
