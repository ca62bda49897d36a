#include "pages/sources/token_view.h"

#include "base/format.h"
#include "kit/cells.h"
#include "pages/page.h"

#include <QApplication>
#include <QClipboard>

namespace forebay::ui {
namespace {

using protocol::Role;
using protocol::Token;

Columns<Token> tokenColumns()
{
    return {cells::textColumn("Name", 0, &Token::name),
            {"Role", 10, Column::Kind::Text, [](const Token& token) { return Cell{nameOf(token.role)}; }},
            cells::textColumn("Tenant", 16, &Token::tenantId),
            cells::ageColumn("Created", 12, &Token::createdAt)};
}

std::optional<QString> typedIn(const QLineEdit* field)
{
    return field->text().trimmed().isEmpty() ? std::nullopt : std::optional(field->text().trimmed());
}

} // namespace

TokenView::TokenView(Session& session)
    : m_session(session),
      m_tokens(new TokenList(session, "Token list", tokenColumns(), &Token::id)),
      m_name(lineEdit("Token name", "Name, such as orders-db")),
      m_role("Role", {{"Sends plans", Role::Ingest}, {"Watches", Role::Viewer}, {"Operates", Role::Operator}}, [] {}),
      m_tenant(lineEdit("Tenant", "Tenant, if it is bound to one")),
      m_create(button({"Create token", "add", ButtonStyle::Primary}, [this] { create(); })),
      m_revoke(button({"Revoke", "discard"}, [this] { revokeChosen(); })),
      m_failure(new Label({}, TextStyle::Body, Tone::Danger, Label::Overflow::Wrap)),
      m_command(new CodeEdit("Command with the new token")),
      m_created(titled("The token is shown only now", m_command, {button({"Copy", "copy"}, [this] {
                           QApplication::clipboard()->setText(m_command->toPlainText());
                       })}))
{
    m_failure->setAccessibleName("Token failure");
    m_command->setReadOnly(true);
    m_command->setFixedHeight(5 * fontMetrics().height());
    QBoxLayout* toolbar = row({Grow{m_name}, m_role.widget(), Grow{m_tenant}, m_create, m_revoke});
    setLayout(column({toolbar, m_failure, m_created, Grow{tableCard(m_tokens)}}, space::medium));
    m_failure->hide();
    m_created->hide();
    connect(m_name, &QLineEdit::returnPressed, m_create, &QPushButton::click);
    connect(&m_tokens->table(), &Table::selectedItemChanged, this, [this] { enableActions(); });
}

void TokenView::refresh()
{
    if (const QString whyNot = m_session.roleDenialReason(Permission::OperateGateway); !whyNot.isEmpty())
        m_tokens->setSource({}, {"This token may not see the others", whyNot});
    else
        m_tokens->setSource(client::listTokens,
                            {"No tokens yet", "Give each agent its own. The first token is not listed."});
    m_tokens->refresh();
    enableActions();
}

void TokenView::hideEvent(QHideEvent* event)
{
    // Not when the window is merely minimised, as it may be while the token is being pasted elsewhere.
    if (event->spontaneous())
        return;
    m_command->clear();
    m_created->hide();
}

void TokenView::enableActions()
{
    const QString whyNot = m_session.denialReason(Permission::OperateGateway);
    enableUnless(m_create, whyNot);
    enableUnless(m_revoke, whyNot, m_tokens->table().selectedItem().has_value());
}

void TokenView::showFailureOf(const client::RawReply& reply)
{
    m_failure->show(reply.failure ? reply.failure->message() : QString(), Tone::Danger);
    m_failure->setVisible(reply.failure.has_value());
}

void TokenView::create()
{
    m_session.api().send(client::createToken({m_role.value(), typedIn(m_name), typedIn(m_tenant)}), this,
                         [this](const client::Reply<protocol::CreatedToken>& reply) {
                             showFailureOf(reply);
                             if (!reply.failure)
                                 showCreated(reply.value);
                         });
}

void TokenView::showCreated(const protocol::CreatedToken& created)
{
    const QString use =
        created.role == Role::Ingest ? "forebay send --follow /var/log/postgresql/postgresql.log" : "forebay status";
    m_command->setPlainText(
        QString("export FOREBAY_URL=%1\nexport FOREBAY_TOKEN=%2\n%3")
            .arg(shellQuoted(m_session.api().endpoint().url.toString()), shellQuoted(created.token), use));
    m_created->show();
    m_name->clear();
    m_tokens->reload();
}

void TokenView::revokeChosen()
{
    const std::optional<Token> chosen = m_tokens->table().selectedItem();
    if (!chosen)
        return;
    confirm(this, "Revoke the token " + chosen->name + "?", "Whatever uses it is refused from now on.", "Revoke",
            [this, id = chosen->id] {
                m_session.api().send(client::revokeToken(id), this,
                                     [this](const client::Reply<client::NoValue>& reply) {
                                         showFailureOf(reply);
                                         m_tokens->reload();
                                     });
            });
}

} // namespace forebay::ui
