#pragma once

#include "base/failure.h"
#include "config/settings.h"
#include "crypto/sealer.h"
#include "recovery/local_database.h"
#include "sql/conditions.h"
#include "sql/connection_pool.h"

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

    Store(const Settings& settings, const Sealer& sealer, DamageLog& damageLog, Binding binding = {});
    ~Store();
    Q_DISABLE_COPY_MOVE(Store)

    // Reaches the database, and migrates or repairs it if need be. To be called every second or so: it is what ends an
    // outage. Returns whether the store has come back or been rebuilt, so that all that is known of it is stale.
    bool check();
    // Why it cannot be used now.
    std::optional<Failure> outage() const;

    template <typename Function>
    auto read(Function work)
    {
        return use([&] { return m_local ? m_local->read(work) : m_readers.use(work); });
    }

    // In one transaction.
    template <typename Function>
    auto write(Function work)
    {
        if constexpr (std::is_void_v<std::invoke_result_t<Function, Database&>>) {
            commit(work);
        } else {
            std::optional<std::invoke_result_t<Function, Database&>> result;
            commit([&](Database& database) { result.emplace(work(database)); });
            return std::move(*result);
        }
    }

    // These do nothing on PostgreSQL, which looks after its own files.
    void shrink(qint64 leastFreeBytes);
    void scrub();
    // Ends a scrub that is under way, and any other read, until `work` has returned.
    void whileInterruptingScrub(const std::function<void()>& work);
    std::optional<Failure> repairFailure() const { return m_local ? m_local->repairFailure() : std::nullopt; }

    // The one clock by which all who share the store schedule their work.
    Timestamp now();

    // Whether others may change it too, so that it has to be polled.
    bool isShared() const { return m_settings.usesPostgres(); }
    qint64 writesSoFar() const { return m_writes; }
    const Sealer& sealer() const { return m_sealer; }
    DamageLog& damageLog() const { return m_damageLog; }

private:
    template <typename Function>
    auto use(Function work)
    {
        if (const std::optional<Failure> failure = outage())
            throw Failure(*failure);
        try {
            return work();
        } catch (const Failure& failure) {
            noteFailure(failure);
            throw;
        }
    }

    std::unique_ptr<Database> openPostgres();
    std::unique_ptr<Database> openSqlite();
    void startSqlite();
    bool repairSqlite();
    void commit(const std::function<void(Database&)>& work);
    void noteFailure(const Failure& failure);

    const Settings& m_settings;
    const Sealer& m_sealer;
    DamageLog& m_damageLog;
    const std::unique_ptr<LocalDatabase> m_local; // null on PostgreSQL
    Guarded<Binding> m_binding;
    Guarded<std::optional<Failure>> m_outage;
    Guarded<std::optional<Steady::time_point>> m_checkingSince;
    std::atomic<qint64> m_writes = 0;
    ConnectionPool m_writers;
    ConnectionPool m_readers;
    ConnectionPool m_checker; // of its own, so that a busy store is not taken for a dead one
};

} // namespace forebay
