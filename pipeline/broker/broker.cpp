#include "broker/broker.h"

#include "base/bytes.h"
#include "base/limits.h"

namespace forebay {

bool MessagePage::add(Message message, int limit)
{
    nextOffset = message.offset + 1;
    bytes += message.value.size();
    messages.push_back(std::move(message));
    return std::ssize(messages) < limit && bytes < limits::topicPageBytes;
}

Offsets consumerLag(Broker& broker, const QString& topic, const QString& group)
{
    // Commits are read first, so that one made in between cannot give a negative lag.
    const Offsets committed = group.isEmpty() ? Offsets() : broker.committed(topic, group);
    Offsets lag;
    if (committed.empty())
        return lag;
    const Offsets ends = broker.offsets(topic, OffsetBound::End);
    // Where it has no commit, all that the partition holds is unread.
    Offsets positions = committed;
    if (std::ranges::any_of(ends, [&](const auto& end) { return !committed.contains(end.first); }))
        positions.merge(broker.offsets(topic, OffsetBound::First));
    for (const auto& [partition, end] : ends) {
        if (const auto position = positions.find(partition); position != positions.end() && position->second <= end)
            lag[partition] = end - position->second;
    }
    return lag;
}

std::string_view keyOf(const Record& record)
{
    return record.queryHash.isEmpty() ? "unknown" : record.queryHash.text();
}

void forEachHeader(const Record& record, const std::function<void(std::string_view, std::string_view)>& visit)
{
    const auto visitIfSet = [&](std::string_view name, std::string_view value) {
        if (!value.empty())
            visit(name, value);
    };
    const RecordId::Text digits = record.id.text();
    const std::string_view id(digits.data(), digits.size());
    visit("forebay-record-id", id);
    visit("tenant_id", record.origin.tenant);
    visit("forebay-source", record.origin.source);
    // The records of one commit share their time, so it is rarely formatted anew.
    thread_local std::pair<Timestamp, QByteArray> accepted;
    if (accepted.first != record.acceptedAt || accepted.second.isEmpty())
        accepted = {record.acceptedAt, formatTime(record.acceptedAt).toLatin1()};
    visit("forebay-accepted-at", view(accepted.second));

    constexpr std::string_view baggageKey = "query_hash=";
    std::array<char, baggageKey.size() + 64> baggage{};
    baggageKey.copy(baggage.data(), baggageKey.size());
    visit("baggage", {baggage.data(), baggageKey.size() + keyOf(record).copy(&baggage[baggageKey.size()], 64)});

    visitIfSet("traceparent", record.origin.traceparent);
    visitIfSet("forebay-job-id", record.origin.jobId);
    visitIfSet("forebay-replay-of", record.origin.isReplay ? id : "");
    if (record.rejection) {
        visit("rejection_reason", view(nameOf(record.rejection->reason).toLatin1()));
        visit("rejection_detail", record.rejection->detail);
        visitIfSet("forebay-value-omitted", record.valueOmitted ? "true" : "");
    }
}

} // namespace forebay
