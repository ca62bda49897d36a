#include "store/store.h"

#include "sql/migrations.h"
#include "store/store_recovery.h"

namespace forebay {
namespace {

constexpr auto silenceTolerated = 5s;

Failure unavailable(const QString& why)
{
    return {Status::Unavailable, FailureCode::StoreUnavailable, why};
}

} // namespace

Store::Store(const Settings& settings, const Sealer& sealer, DamageLog& damageLog, Binding binding)
    : m_settings(settings),
      m_sealer(sealer),
      m_damageLog(damageLog),
      m_local(isShared() ? nullptr
                         : std::make_unique<LocalDatabase>(settings.dataDir, sealer, damageLog,
                                                           storeRecoveryPolicy(settings.dataDir))),
      m_binding(std::move(binding)),
      m_outage(unavailable("The store has not been reached yet.")),
      m_writers("store-write", isShared() ? 3 : 1, [this] { return m_local ? openSqlite() : openPostgres(); }),
      m_readers("store-read", 4, [this] { return openPostgres(); }),
      m_checker("store-check", 1, [this] { return openPostgres(); })
{
}

Store::~Store()
{
    if (m_local)
        m_local->closeReaders();
}

std::unique_ptr<Database> Store::openSqlite()
{
    std::unique_ptr<Database> database = m_local->openWriter();
    // A salvage must not find deleted rows, such as a dead letter as it was before its discard.
    database->execute("PRAGMA secure_delete = ON");
    return database;
}

void Store::startSqlite()
{
    if (m_local->repairFailure()) {
        if (!repairSqlite())
            throw Failure(m_local->repairFailure().value());
        return;
    }
    m_writers.useSlot([&](std::unique_ptr<Database>& writer) {
        m_local->start(writer, [&] {
            writer = openSqlite();
            if (!m_local->mark())
                m_local->setMark(writer->transaction([&] { return countStoreCommit(*writer, std::nullopt); }));
        });
    });
}

bool Store::repairSqlite()
{
    if (!m_local->needsRepair())
        return false;
    m_writers.useSlot([&](std::unique_ptr<Database>& writer) {
        m_local->repair(writer);
        writer.reset();
        writer = openSqlite();
    });
    ++m_writes;
    return true;
}

void Store::commit(const std::function<void(Database&)>& work)
{
    const auto onConnection = [&](Database& database) {
        const auto count = qScopeGuard([this] { ++m_writes; });
        const auto changesSoFar = [&] { return m_local ? database.integer("SELECT total_changes()") : 0; };
        HighWaterMark mark;
        database.transaction([&] {
            const qint64 before = changesSoFar();
            work(database);
            if (changesSoFar() != before)
                mark = countStoreCommit(database, m_local->mark());
        });
        if (mark)
            m_local->setMark(*mark);
    };
    use([&] { m_writers.use(onConnection); });
}

std::unique_ptr<Database> Store::openPostgres()
{
    auto database = Database::openPostgres(m_settings.databaseUrl);
    const Binding binding = m_binding.get();
    if (!binding.storeId.isEmpty() && checkFormat(*database, "store", m_sealer.keyFingerprint()) != binding.storeId)
        throw Failure(Status::Unavailable, FailureCode::OtherDatabase,
                      "database_url names another database than the one that this data directory belongs to, so it is "
                      "not used. Point "
                      "it at the first one, or at a restored copy of that.");
    const QString id = migrate(*database, "store", m_sealer.keyFingerprint());
    mendDeadLetterClock(*database);
    if (binding.storeId.isEmpty()) {
        if (binding.onBound)
            binding.onBound(id);
        m_binding.set({id, {}});
    }
    return database;
}

bool Store::check()
{
    if (m_local && !m_outage.get())
        return repairSqlite();
    std::optional<Failure> found;
    m_checkingSince.set(Steady::now());
    try {
        if (m_local)
            startSqlite();
        else
            m_checker.use([](Database& database) { database.ping(); });
    } catch (const Failure& failure) {
        found = failure.code() == FailureCode::StorageFailing ? unavailable(failure.message()) : failure;
        noteFailure(failure);
    }
    m_checkingSince.set(std::nullopt);

    const std::optional<Failure> before = m_outage.set(found);
    if (found && (!before || before->message() != found->message()))
        log::error("store_unavailable", {{"error", found->message()}});
    else if (before && !found && isShared())
        log::info("store_available");
    return before && !found;
}

std::optional<Failure> Store::outage() const
{
    if (const auto since = m_checkingSince.get(); since && Steady::now() - *since > silenceTolerated)
        return unavailable("The store does not answer.");
    return m_outage.get();
}

void Store::noteFailure(const Failure& failure)
{
    if (m_local) {
        m_local->noteFailure(failure);
    } else if (failure.code() == FailureCode::StorageFailing) {
        m_writers.reconnect();
        m_readers.reconnect();
    }
}

void Store::shrink(qint64 leastFreeBytes)
{
    const auto step = [&](Database& database) { return database.shrink(leastFreeBytes); };
    while (m_local && use([&] { return m_writers.use(step); })) {
    }
}

void Store::scrub()
{
    if (m_local)
        use([&] { m_local->scrub(); });
}

void Store::whileInterruptingScrub(const std::function<void()>& work)
{
    if (m_local)
        m_local->interruptReaders(true);
    work();
    if (m_local)
        m_local->interruptReaders(false);
}

Timestamp Store::now()
{
    if (m_local)
        return wallClock();
    return read([](Database& database) {
        Rows row = database.query("SELECT clock_timestamp()");
        const std::optional<Timestamp> theirs = row.next() ? row.time(0) : std::nullopt;
        return theirs ? *theirs + skippedTime() : wallClock();
    });
}

} // namespace forebay
