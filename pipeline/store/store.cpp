#include "store/store.h"

#include "core/limits.h"
#include "core/migrations.h"

namespace forebay {
namespace {

constexpr auto silenceTolerated = 5s;

Failure unavailable(const QString& why)
{
    return {Status::Unavailable, "store_unavailable", why};
}

} // namespace

Store::Store(const Settings& settings, const Sealer& sealer, Binding binding)
    : m_settings(settings),
      m_sealer(sealer),
      m_binding(std::move(binding)),
      m_outage(unavailable("The store has not been reached yet.")),
      m_writers("store-write", isShared() ? 3 : 1, [this] { return open(Database::Access::Write); }),
      m_readers("store-read", 4, [this] { return open(Database::Access::Read); }),
      m_checker("store-check", 1, [this] { return open(Database::Access::Write); })
{
}

std::unique_ptr<Database> Store::open(Database::Access access)
{
    if (!isShared()) {
        auto database = Database::openSqlite(m_settings.dataDir + "/store.db", access);
        if (access == Database::Access::Write)
            migrate(*database, "store", m_sealer.keyFingerprint());
        return database;
    }

    auto database = Database::openPostgres(m_settings.databaseUrl);
    const Binding binding = m_binding.get();
    if (!binding.storeId.isEmpty() && checkFormat(*database, "store", m_sealer.keyFingerprint()) != binding.storeId)
        throw Failure(Status::Unavailable, "other_database",
                      "database_url names another database than the one that this data directory belongs to, so it is "
                      "not used. Point "
                      "it at the first one, or at a restored copy of that.");
    const QString id = migrate(*database, "store", m_sealer.keyFingerprint());
    if (binding.storeId.isEmpty()) {
        if (binding.onBound)
            binding.onBound(id);
        m_binding.set({id, {}});
    }
    return database;
}

void Store::check()
{
    if (!isShared() && !m_outage.get())
        return;
    std::optional<Failure> found;
    m_checkingSince.set(Steady::now());
    try {
        (isShared() ? m_checker : m_writers).use([](Database& database) { database.integer("SELECT 1"); });
    } catch (const Failure& failure) {
        found = failure.code() == "storage_failing" ? unavailable(failure.message()) : failure;
        noteFailure(failure);
    }
    m_checkingSince.set(std::nullopt);

    const std::optional<Failure> before = m_outage.set(found);
    if (found && (!before || before->message() != found->message()))
        log::error("store_unavailable", {{"error", found->message()}});
    else if (before && !found && isShared())
        log::info("store_available");
}

std::optional<Failure> Store::outage() const
{
    if (const auto since = m_checkingSince.get(); since && Steady::now() - *since > silenceTolerated)
        return unavailable("The store does not answer.");
    return m_outage.get();
}

void Store::noteFailure(const Failure& failure)
{
    if (isShared() && failure.code() == "storage_failing") {
        m_writers.reconnect();
        m_readers.reconnect();
    }
}

void Store::shrink()
{
    if (!isShared())
        use(m_writers, [](Database& database) { database.shrinkIfMostlyFree(32 * MiB); });
}

} // namespace forebay
