#pragma once

#include "base/worker.h"
#include "sql/database.h"

#include <condition_variable>

namespace forebay {

// Lets any thread use a database, though Qt ties a connection to one thread: each connection lives on a Worker of its
// own. Connections open when first needed, and again after a failure.
class ConnectionPool
{
public:
    using Opener = std::function<std::unique_ptr<Database>()>;

    ConnectionPool(QString name, int size, Opener opener);
    ~ConnectionPool();
    Q_DISABLE_COPY_MOVE(ConnectionPool)

    // Waits for a free connection, in the order of arrival, and then for `work(Database&)`.
    template <typename Function>
    auto use(Function work)
    {
        const std::shared_ptr<Slot> slot = acquire();
        return slot->worker.call([&] { return work(connected(*slot)); });
    }

    // As use(), for work that replaces the connection or closes it. It is null if it is not open.
    template <typename Function>
    auto useSlot(Function work)
    {
        const std::shared_ptr<Slot> slot = acquire();
        return slot->worker.call([&] { return work(slot->database); });
    }

    // Waits until no connection is in use, closes them all, and lets none open until `work` has returned.
    void whileClosed(const std::function<void()>& work);

    // Has every connection opened anew before its next use: when one has lost its server, so have the idle ones.
    void reconnect() { ++m_generation; }

private:
    struct Slot
    {
        explicit Slot(const QString& name) : worker(name) {}

        Worker worker;
        std::unique_ptr<Database> database;
        int generation = 0;
    };

    std::shared_ptr<Slot> acquire();
    Database& connected(Slot& slot) const;

    const QString m_name;
    const size_t m_size;
    const Opener m_opener;
    std::atomic<int> m_generation = 0;
    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::deque<Slot> m_slots;
    std::vector<Slot*> m_free;
    quint64 m_nextTicket = 0;
    quint64 m_nowServing = 0;
};

} // namespace forebay
