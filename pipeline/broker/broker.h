// What the dispatcher and the API need of a broker, be it Kafka or the embedded one.
#pragma once

#include "base/worker.h"
#include "config/settings.h"
#include "spool/lane.h"
#include "telemetry/status_snapshot.h"

#include <map>

namespace forebay {

enum class TopicRole { Main, DeadLetters };
inline constexpr std::array topicRoles = {TopicRole::Main, TopicRole::DeadLetters};

// Empty for a mirror that is turned off.
inline const QString& topicName(const Settings& settings, TopicRole role)
{
    return role == TopicRole::Main ? settings.topic : settings.dlqTopic;
}

inline QString topicsInWords(const Settings& settings)
{
    return settings.topic + (settings.dlqTopic.isEmpty() ? "" : " and " + settings.dlqTopic);
}

struct Destination
{
    TopicRole topic = TopicRole::Main;
    int partition = 0;

    auto operator<=>(const Destination&) const = default;
};

// Records for one partition that the broker stores together or not at all. At most one is in flight for a partition:
// even with enable.idempotence, later records could overtake a failed batch.
struct ProduceBatch
{
    Destination destination;
    LaneId lane{};
    RecordSpan records; // valid until the report
    // An earlier run may have delivered the lane's records up to this one, at or after that offset.
    Sequence lastInDoubt = 0;
    std::optional<qint64> offsetInDoubt;
};

struct DeliveryReport
{
    enum class Outcome {
        Delivered,
        Retry,   // through no fault of the records
        Refused, // for good; a batch of several must be tried again in smaller parts
    };

    Destination destination;
    Outcome outcome = Outcome::Delivered;
    // From the batch's start. The rest is offered again.
    size_t delivered = 0;
    QString error;
    // No record after those delivered lies before this offset.
    std::optional<qint64> nextOffset;
    // The broker may hold more of the batch than `delivered`.
    bool mayBeStored = false;
    // The batch waited for a look at the partition, so its time says nothing of the broker's speed.
    bool wasHeld = false;
};

// A record that the broker holds although the spool may not know it yet.
struct ResumePoint
{
    LaneId lane{};
    Sequence sequence = 0;
    RecordId recordId;
};

// For the dispatcher's thread, on which the events arrive too.
class Producer
{
public:
    struct Events
    {
        std::function<void(const DeliveryReport&)> onReport;
        std::function<void(bool answered)> onProbe;
    };

    Producer() = default;
    virtual ~Producer() = default;
    Q_DISABLE_COPY_MOVE(Producer)

    // 0 while the topic cannot be used.
    virtual int partitions(TopicRole topic) const = 0;
    // The most records that the next batch may hold; 0 if the partition takes none now.
    virtual size_t maxBatchRecords(Destination destination) const = 0;
    // The most bytes; 0 if a batch may be of any size.
    virtual qint64 maxBatchBytes() const = 0;
    // Each batch gets one report, after this has returned.
    virtual void send(const std::vector<ProduceBatch>& batches) = 0;
};

struct Message
{
    qint64 offset = 0;
    Timestamp timestamp;
    QByteArray key;
    std::vector<std::pair<QByteArray, QByteArray>> headers;
    QByteArray value;
};

struct OffsetRange
{
    qint64 first = 0;
    qint64 end = 0;
};

struct MessagePage
{
    std::vector<Message> messages;
    // Offsets before `nextOffset` whose records were lost to damage.
    std::vector<OffsetRange> missing;
    qint64 nextOffset = 0;
    qint64 bytes = 0;

    // Returns whether there is room for more.
    bool add(Message message, int limit);
};

// By partition. One whose offset is not known is absent.
using Offsets = std::map<int, qint64>;

enum class OffsetBound { First, End };

// Thread-safe. The reading calls may block for seconds, and throw a Failure.
class Broker
{
public:
    Broker() = default;
    virtual ~Broker() = default;
    Q_DISABLE_COPY_MOVE(Broker)

    // `worker` is the caller's thread.
    virtual std::unique_ptr<Producer> makeProducer(Worker& worker, Producer::Events events) = 0;
    // Of a broker that keeps them with its records.
    virtual std::vector<ResumePoint> resumePoints() { return {}; }
    virtual BrokerHealth health() const = 0;
    // For a broker with files in the data directory. Repairs them if need be; to be called about once a second.
    virtual void maintain() {}
    // Deletes what it may, up to about `bytes`, and gives the room back to the disk.
    virtual void reclaimDisk(qint64 /*bytes*/) {}

    virtual int partitionCount(const QString& topic) = 0;
    virtual Offsets offsets(const QString& topic, OffsetBound bound) = 0;
    // Of the first record that was appended at that time or later; nothing if there is none.
    virtual std::optional<qint64> offsetAt(const QString& topic, int partition, Timestamp time) = 0;
    // From `offset`, or from the first record if that is later.
    virtual MessagePage read(const QString& topic, int partition, qint64 offset, int limit) = 0;
    virtual Offsets committed(const QString& topic, const QString& group) = 0;
    virtual void commit(const QString& topic, const QString& group, const Offsets& offsets) = 0;
    virtual void forgetGroup(const QString& topic, const QString& group) = 0;
    virtual QStringList groups(const QString& topic) = 0;
};

// Records that `group` has yet to read. Empty until it has committed an offset.
Offsets consumerLag(Broker& broker, const QString& topic, const QString& group);

std::string_view keyOf(const Record& record);
void forEachHeader(const Record& record,
                   const std::function<void(std::string_view name, std::string_view value)>& visit);

} // namespace forebay
