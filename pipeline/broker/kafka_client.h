// librdkafka's handles, owned, and configured from the settings.
#pragma once

#include "base/worker.h"
#include "broker/kafka_tokens.h"
#include "config/settings.h"

#include <librdkafka/rdkafka.h>

namespace forebay::kafka {

template <auto Destroy>
struct Destroyer
{
    template <typename T>
    void operator()(T* object) const
    {
        Destroy(object);
    }
};

using TopicPtr = std::unique_ptr<rd_kafka_topic_t, Destroyer<rd_kafka_topic_destroy>>;
using QueuePtr = std::unique_ptr<rd_kafka_queue_t, Destroyer<rd_kafka_queue_destroy>>;
using EventPtr = std::unique_ptr<rd_kafka_event_t, Destroyer<rd_kafka_event_destroy>>;
using MessagePtr = std::unique_ptr<rd_kafka_message_t, Destroyer<rd_kafka_message_destroy>>;
using MetadataPtr = std::unique_ptr<const rd_kafka_metadata_t, Destroyer<rd_kafka_metadata_destroy>>;
using PartitionListPtr =
    std::unique_ptr<rd_kafka_topic_partition_list_t, Destroyer<rd_kafka_topic_partition_list_destroy>>;

// The largest record with its headers. Topics are created to take it.
constexpr qint64 largestMessageBytes = qint64(17) * 1024 * 1024;

void checkOptions(const Settings& settings);
// The largest request that the producer makes: largestMessageBytes, unless kafka_option lowers message.max.bytes.
qint64 messageLimit(const Settings& settings);

// Topics and queues made from a client must be destroyed before it.
class Client
{
public:
    enum class Role { Producer, Admin, Consumer };

    using Options = QMap<QString, QString>;

    // kafka_option wins over `defaults`.
    Client(const Settings& settings, Role role, const Options& defaults = {});
    ~Client();
    Q_DISABLE_COPY_MOVE(Client)

    rd_kafka_t* handle() const { return m_handle; }
    // Null for an empty name.
    TopicPtr topic(const QString& name) const;
    // The last fault of a connection, which says more than the time-out that follows from it.
    QString lastFault() const { return m_lastFault.get(); }
    // Null without kafka_token_command.
    const TokenSource* tokens() const { return m_tokens.get(); }

private:
    static void onLog(const rd_kafka_t* handle, int level, const char* facility, const char* message);

    Role m_role;
    Guarded<QString> m_lastFault;
    rd_kafka_t* m_handle = nullptr;
    std::shared_ptr<TokenSource> m_tokens;
    std::shared_ptr<void> m_listening;
};

} // namespace forebay::kafka
