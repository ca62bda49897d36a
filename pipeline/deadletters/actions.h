// The actions on dead letters that send nothing. Each throws a Failure that names the field at fault.
#pragma once

#include "protocol/dead_letters.h"
#include "store/audit.h"
#include "store/store.h"

namespace forebay::deadletters {

struct ActionContext
{
    Store& store;
    AccessScope scope;
    Actor actor;
};

protocol::DiscardResult discard(const ActionContext& context, const protocol::LetterActionRequest& request);
protocol::RestoreResult restore(const ActionContext& context, const protocol::LetterActionRequest& request);
protocol::PurgeResult purge(const ActionContext& context, const protocol::LetterActionRequest& request);

// For when an upload is deleted.
void forgetDiscards(Database& database, const QString& fileId);

// A request as the audit trail keeps it: long lists cut, and nothing from a payload or for one.
QJsonObject auditDetailOf(const protocol::ReplayRequest& request);

} // namespace forebay::deadletters
