#pragma once

#include "core/conditions.h"
#include "core/connection_pool.h"
#include "core/failure.h"
#include "core/sealer.h"
#include "core/settings.h"

#include <QScopeGuard>

namespace forebay {

// The database of dead letters, jobs, callbacks, tokens and schemas: SQLite in the data directory, or PostgreSQL.
// Intake never waits for it. Its calls block, and throw a Failure; while PostgreSQL is away they throw at once.
// Thread-safe.
class Store
{
public:
    // Ties a data directory to the first PostgreSQL database that it reaches.
    struct Binding
    {
        QString storeId;
        std::function<void(const QString&)> onBound;
    };

    Store(const Settings& settings, const Sealer& sealer, Binding binding = {});

    // Reaches the database, and migrates it if need be. To be called every second or so: it is what ends an outage.
    void check();
    // Why it cannot be used now.
    std::optional<Failure> outage() const;

    template <typename Function>
    auto read(Function work)
    {
        return use(m_readers, work);
    }

    // In one transaction.
    template <typename Function>
    auto write(Function work)
    {
        return use(m_writers, [&](Database& database) {
            const auto count = qScopeGuard([this] { ++m_writes; });
            return database.transaction([&] { return work(database); });
        });
    }

    void shrink();

    // Whether others may change it too, so that it has to be polled.
    bool isShared() const { return m_settings.usesPostgres(); }
    qint64 writesSoFar() const { return m_writes; }
    const Sealer& sealer() const { return m_sealer; }

private:
    template <typename Function>
    auto use(ConnectionPool& pool, Function work)
    {
        if (const std::optional<Failure> failure = outage())
            throw Failure(*failure);
        try {
            return pool.use(work);
        } catch (const Failure& failure) {
            noteFailure(failure);
            throw;
        }
    }

    std::unique_ptr<Database> open(Database::Access access);
    void noteFailure(const Failure& failure);

    const Settings& m_settings;
    const Sealer& m_sealer;
    Guarded<Binding> m_binding;
    Guarded<std::optional<Failure>> m_outage;
    Guarded<std::optional<Steady::time_point>> m_checkingSince;
    std::atomic<qint64> m_writes = 0;
    ConnectionPool m_writers;
    ConnectionPool m_readers;
    ConnectionPool m_checker; // of its own, so that a busy store is not taken for a dead one
};

} // namespace forebay
