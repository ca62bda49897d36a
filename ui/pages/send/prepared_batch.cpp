#include "pages/send/prepared_batch.h"

#include "base/failure.h"
#include "base/limits.h"
#include "capture/envelope_reader.h"

namespace forebay::ui {

PreparedBatch PreparedBatch::of(const std::function<ByteSourcePtr()>& open, bool masksLiterals)
{
    PreparedBatch batch;
    try {
        for (capture::EnvelopeReader reader(open(), {.masksLiterals = masksLiterals});
             const std::optional<capture::Item> item = reader.next();) {
            const bool isReadable = item->problem.isEmpty();
            const bool isListed = std::ssize(batch.rows) < listedRows;
            if (isListed)
                batch.rows.push_back(
                    isReadable
                        ? PlanRow{.line = item->line, .index = batch.envelopes}
                        : PlanRow{.line = item->line, .state = PlanRow::State::Unreadable, .problem = item->problem});
            ++(isReadable ? batch.envelopes : batch.unreadable);
            batch.hashFellBack = batch.hashFellBack || item->hashSource > capture::HashSource::QueryId;
            batch.assumption = batch.assumption.isEmpty() ? item->assumption : batch.assumption;
            if (!isReadable)
                continue;
            batch.body.append(item->envelope).append('\n');
            if (isListed)
                batch.listedBody.append(item->envelope).append('\n');
            if (batch.body.size() > limits::requestBytes || batch.envelopes > limits::requestRecords)
                return {.failure = "This is more than one request holds. Send it with `forebay send`, or upload "
                                   "envelopes on the Jobs page."};
        }
    } catch (const Failure& failure) {
        return {.failure = failure.message()};
    }
    return batch;
}

} // namespace forebay::ui
