// What the commands that create jobs share.
#pragma once

#include "commands/command.h"

namespace forebay::commands {

std::vector<Option> callbackOptions();
// Secrets come from the environment, never from a flag.
std::optional<protocol::CallbackTarget> callbackOf(const Invocation& invocation);

// With a progress bar.
client::Reply<protocol::Job> waitForJob(client::ApiClient& api, const QString& id);
// Prints the job, and gives the exit status that its end deserves.
Exit showOutcome(const Invocation& invocation, const client::Reply<protocol::Job>& reply);

// KEY=VALUE pairs as an object.
QJsonObject objectOfPairs(const QStringList& pairs, const QString& option);

} // namespace forebay::commands
