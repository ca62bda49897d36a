#include "base/format.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using StepRequest = client::Request<protocol::StrandedStep>;

Exit takeAllStranded(Invocation& invocation, const StepRequest& request, const QString& done)
{
    Progress progress;
    protocol::StrandedStep total;
    do {
        const protocol::StrandedStep step = invocation.api().call(request).value;
        total = {total.records + step.records, step.remaining};
        progress.update(total.records, total.records + total.remaining,
                        [&] { return formatCount(total.remaining, "record") + " to go"; });
    } while (total.remaining > 0);
    return invocation.show(total, [&] { print(formatCount(total.records, "record") + done); });
}

Exit forwardEmbedded(Invocation& invocation)
{
    return takeAllStranded(invocation, client::forwardEmbedded(), " put in the spool, for Kafka.");
}

Exit discardEmbedded(Invocation& invocation)
{
    const qint64 count = invocation.api().call(client::readDrain()).value.strandedRecords;
    if (count > 0 && !invocation.has("yes"))
        confirm("Delete " + formatCount(count, "unread record") + " for good?");
    return takeAllStranded(invocation, client::discardEmbedded(), " discarded.");
}

} // namespace

Commands embeddedCommands()
{
    return {
        {"embedded forward", "",
         "After a move to Kafka, sends on the records that the embedded broker still holds unread", forwardEmbedded},
        {"embedded discard", "", "Deletes those records instead", discardEmbedded, {{"yes", "", "Do not ask"}}},
    };
}

} // namespace forebay::commands
