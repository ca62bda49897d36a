// Tokens, and the audit trail of what was done with them.
#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

BOOST_DEFINE_ENUM_CLASS(Role, Ingest, Viewer, Operator)

// Its fields are also columns of tokens.
struct Token
{
    QString id;
    QString name;
    Role role{};
    Nullable<QString> tenantId;
    Timestamp createdAt;
};
BOOST_DESCRIBE_STRUCT(Token, (), (id, name, role, tenantId, createdAt))

struct TokenRequest
{
    Role role{};
    Optional<QString> name;
    Optional<QString> tenantId;
};
BOOST_DESCRIBE_STRUCT(TokenRequest, (), (role, name, tenantId))

struct CreatedToken : Token
{
    // Never shown again.
    QString token;
};
BOOST_DESCRIBE_STRUCT(CreatedToken, (Token), (token))

// The reply to whoami.
struct Identity
{
    QString name;
    Role role{};
    Nullable<QString> tenantId;
    QString gatewayId;
    QString topic;
    QString dlqTopic;
    qint64 replayRate = 0;
};
BOOST_DESCRIBE_STRUCT(Identity, (), (name, role, tenantId, gatewayId, topic, dlqTopic, replayRate))

// Its fields are also columns of audit.
struct AuditEntry
{
    qint64 id = 0;
    Timestamp createdAt;
    Nullable<QString> tenantId;
    QString actor;
    QString action;
    QJsonObject detailJson;
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (id, createdAt, tenantId, actor, action, detailJson))

struct AuditFilter
{
    Optional<QString> action;
};
BOOST_DESCRIBE_STRUCT(AuditFilter, (), (action))

} // namespace forebay::protocol
