#pragma once

#include "broker/kafka_cluster.h"
#include "broker/kafka_reader.h"
#include "broker/resuming_producer.h"

namespace forebay::kafka {

// The header by which a gateway knows its own records on a topic: its spool, the lane and the sequence.
class PositionStamp
{
public:
    static constexpr const char* header = "forebay-position";

    PositionStamp(const QString& spoolId, LaneId lane);

    // Valid until the next call.
    std::string_view of(Sequence sequence);
    // Nothing if it is of another lane or spool.
    std::optional<Sequence> sequenceIn(std::string_view value) const;

private:
    std::string m_text;
    size_t m_prefixBytes;
};

// Finds which of a lane's records a partition holds. It has clients only while it is needed. Thread-safe.
class TailReader
{
public:
    TailReader(const Settings& settings, QString spoolId) : m_settings(settings), m_spoolId(std::move(spoolId)) {}
    ~TailReader();
    Q_DISABLE_COPY_MOVE(TailReader)

    // `done` is called on the reader's thread, once the partition can be read or is sure not to be.
    void read(const TailQuery& query, std::function<void(Tail)> done);

private:
    struct Wanted
    {
        TailQuery query;
        std::function<void(Tail)> done;
        std::optional<Steady::time_point> ledSince;
        std::optional<Steady::time_point> answeringSince;
        int failures = 0;
    };

    struct Clients
    {
        explicit Clients(const Settings& settings) : cluster(settings), reader(settings) {}

        Cluster cluster;
        Reader reader;
    };

    void runRound();
    std::vector<int> replicasOf(Destination destination) const;
    bool hasSettled(Wanted& wanted, const std::set<int>& answering) const;
    std::optional<Tail> tryToRead(Wanted& wanted);
    Tail scan(const TailQuery& query);

    const Settings& m_settings;
    const QString m_spoolId;
    std::atomic<bool> m_stopping = false;

    // Only the worker's thread uses these.
    std::list<Wanted> m_wanted;
    std::unique_ptr<Clients> m_clients;
    Steady::time_point m_lastUsed;
    Worker m_worker{"kafka-tails"};
};

} // namespace forebay::kafka
