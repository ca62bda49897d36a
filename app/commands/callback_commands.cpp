#include "base/format.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using protocol::CallbackStatus;

Exit listAttempts(Invocation& invocation)
{
    const auto list = invocation.api().call(client::listCallbackAttempts(invocation.arguments()[0], invocation.page()));
    const auto toRow = [](const protocol::CallbackAttempt& attempt) {
        return cells(attempt.attemptedAt, formatDuration(toSeconds(Millis(attempt.durationMs))), attempt.statusCode,
                     attempt.error, elided(attempt.reply, 80));
    };
    return invocation.show(
        list, [&] { printList(list.value, "No attempt yet.", {"TIME", "TOOK>", "STATUS>", "ERROR", "REPLY"}, toRow); });
}

Exit listCallbacks(Invocation& invocation)
{
    if (!invocation.arguments().isEmpty())
        return listAttempts(invocation);
    const protocol::CallbackFilter filter{invocation.filter<CallbackStatus>("status"), invocation.option("job-id")};
    const auto list = invocation.api().call(client::listCallbacks(filter, invocation.page()));
    const auto toRow = [](const protocol::Callback& callback) {
        return cells(callback.id, callback.eventType, callback.status, callback.attempts, callback.nextAttemptAt,
                     elided(callback.callbackUrl, 60), callback.lastError);
    };
    return invocation.show(list, [&] {
        printList(list.value, "No callbacks.", {"ID", "EVENT", "STATUS", "ATTEMPTS>", "NEXT", "URL", "LAST ERROR"},
                  toRow);
    });
}

Exit redeliverCallbacks(Invocation& invocation)
{
    const QStringList& ids = invocation.arguments();
    const protocol::CallbackFilter filter{invocation.option<CallbackStatus>("status"), invocation.option("job-id")};
    const bool hasFilter = filter.status || filter.jobId || invocation.has("all");
    if (ids.isEmpty() != hasFilter)
        throw Failure::usage("Give either the ids of callbacks, or --status, --job-id or --all.");
    using Request = protocol::RedeliveryRequest;
    const auto reply =
        invocation.api().call(client::redeliverCallbacks(hasFilter ? Request{.filter = filter} : Request{.ids = ids}));
    invocation.show(reply, [&] { print(formatCount(reply.value.count, "callback") + " will be sent again."); });
    return reply.value.count < ids.size() ? Exit::Failed : Exit::Done;
}

} // namespace

Commands callbackCommands()
{
    const std::vector<Option> filters = {{"status", "STATUS", "PENDING, DELIVERED or DEAD"},
                                         {"job-id", "ID", "Only those of this job"}};
    return {
        {"callbacks list", "[ID]", "Lists callbacks, or the attempts of one", listCallbacks,
         joined(filters, pageOptions())},
        {"callbacks redeliver", "[ID...]",
         "Restarts the retries of callbacks; a filter without --status means the dead ones", redeliverCallbacks,
         joined(filters, {{"all", "", "All that are dead"}})},
    };
}

} // namespace forebay::commands
