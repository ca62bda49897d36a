#include "pages/parcel.h"

#include "capture/envelope_reader.h"
#include "core/failure.h"
#include "core/limits.h"

namespace forebay::ui {

Parcel Parcel::of(const std::function<ByteSourcePtr()>& open)
{
    Parcel parcel;
    try {
        for (capture::EnvelopeReader reader(open(), {}); const std::optional<capture::Item> item = reader.next();) {
            const bool isReadable = item->problem.isEmpty();
            const bool isListed = parcel.rows.size() < listedRows;
            if (isListed)
                parcel.rows += isReadable ? QJsonObject{{"line", item->line}, {"index", parcel.envelopes}}
                                          : QJsonObject{{"line", item->line}, {"problem", item->problem}};
            ++(isReadable ? parcel.envelopes : parcel.unreadable);
            parcel.hashFellBack = parcel.hashFellBack || item->hashSource > capture::HashSource::QueryId;
            if (!isReadable)
                continue;
            parcel.body.append(item->envelope).append('\n');
            if (isListed)
                parcel.listedBody.append(item->envelope).append('\n');
            if (parcel.body.size() > limits::requestBytes || parcel.envelopes > limits::requestRecords)
                return {.failure = "This is more than one request holds. Send it with `forebay send`, or upload "
                                   "envelopes on the Jobs page."};
        }
    } catch (const Failure& failure) {
        return {.failure = failure.message()};
    }
    return parcel;
}

} // namespace forebay::ui
