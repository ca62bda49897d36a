#include "gateway/diagnosis.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/format.h"
#include "broker/embedded_recovery.h"
#include "broker/kafka_broker.h"
#include "deadletters/damaged_payloads.h"
#include "gate/registry.h"
#include "gateway/gateway_directories.h"
#include "http/server.h"
#include "spool/spool_recovery.h"
#include "sql/migrations.h"
#include "store/store_recovery.h"

#include <QDir>

namespace forebay {
namespace {

Check runCheck(const QString& subject, const QString& remedy,
               const std::function<QString(std::vector<Problem>&)>& inspect)
{
    Check check{subject};
    try {
        check.summary = inspect(check.problems);
    } catch (const Failure& failure) {
        // These two name their own remedy.
        const bool isExplained = failure.code() == FailureCode::WrongKey || failure.code() == FailureCode::NewerFormat;
        check.problems.push_back({failure.code(), true, failure.message(), isExplained ? QString() : remedy});
    }
    return check;
}

QString checkKey(const Settings& settings, std::vector<Problem>& problems)
{
    for (const QString& path : {settings.keyFile, settings.tokenFile()}) {
        if (QFileInfo(path).permission(QFile::ReadOther))
            problems.push_back({FailureCode::WorldReadable, false, "Every user of this machine can read " + path + ".",
                                "Run: chmod o-rwx " + shellQuoted(path)});
    }
    if (!QFile::exists(settings.keyFile) && (settings.usesPostgres() || DataIdentity::read(settings.dataDir)))
        problems.push_back(
            {FailureCode::KeyMissing, true, settings.keyFile + " is missing.", "Put the key there, or set key_file."});
    return QFile::exists(settings.keyFile)
               ? settings.keyFile + ", fingerprint " + MasterKey::load(settings.keyFile).fingerprint()
               : "None yet.";
}

QString checkDisk(const Settings& settings, std::vector<Problem>& problems)
{
    QFileInfo directory(settings.dataDir);
    while (!directory.exists())
        directory = QFileInfo(directory.absolutePath());
    if (!directory.isDir() || !directory.isWritable())
        throw Failure::storage("This user cannot write to " + directory.filePath() + " as a directory.");
    const qint64 free = freeDiskBytes(directory.filePath());
    if (free < settings.diskReserveBytes)
        problems.push_back(
            {FailureCode::DiskFull, true,
             "Only " + formatBytes(free) + " is free, less than disk_reserve_bytes, so senders are told to retry.",
             "Free some space."});
    else if (free < settings.spoolMaxBytes)
        problems.push_back(
            {FailureCode::DiskSmall, false,
             formatBytes(free) + " is free, so in an outage the disk fills before the spool reaches spool_max_bytes.",
             "Senders are then told to retry, and nothing is lost. Give it more room if it must last longer."});
    return formatBytes(free) + " free in " + directory.filePath() + ".";
}

void checkStorePayloads(const QString& path, const Sealer& sealer)
{
    const auto database = Database::openSqlite(path, Database::Access::Inspect);
    for (std::optional<deadletters::Seq> after = 0; after;) {
        const deadletters::PayloadCheck check = deadletters::checkPayloads(*database, sealer, *after);
        requireIntact(check.damaged.empty(), "A dead letter's payload fails its integrity check.");
        after = check.next;
    }
}

// Reads every page and opens every record, so it takes as long as the files are large.
QString checkFiles(const Settings& settings, const MasterKey& key, std::vector<Problem>& problems)
{
    const Sealer sealer(key);
    DamageLog damageLog(settings.dataDir);
    for (const DamageLog::Summary& damage : damageLog.summaries()) {
        if (damage.openReports > 0)
            problems.push_back({FailureCode::DamageReported, true, damage.what() + ' ' + damage.cause(),
                                DamageLog::Summary::remedy(), protocol::Action::AcknowledgeDamage});
    }

    std::vector<RecoveryPolicy> policies = {spoolRecoveryPolicy(sealer)};
    if (!settings.usesKafka())
        policies.push_back(embedded::topicsRecoveryPolicy(settings, sealer));
    if (!settings.usesPostgres())
        policies.push_back(storeRecoveryPolicy(settings.dataDir));
    QStringList found;
    for (const RecoveryPolicy& policy : policies) {
        const LocalDatabase database(settings.dataDir, sealer, damageLog, policy);
        const QFileInfo file(database.path());
        try {
            database.inspect(CheckDepth::Full);
            if (policy.name == StoreName::Store && file.size() > 0)
                checkStorePayloads(database.path(), sealer);
        } catch (const Failure& failure) {
            if (!failure.isDamage())
                throw;
            database.checkFullyAtNextStart();
            problems.push_back({failure.code(), true, file.fileName() + " is damaged. " + failure.message(),
                                "Check the disk, and start the gateway. It saves all that can be read, and counts the "
                                "rest as lost (`forebay damage`)."});
        }
        if (file.exists())
            found += file.fileName() + " (" + formatBytes(file.size()) + ')';
    }
    return found.isEmpty() ? "None yet." : "Read whole: " + found.join(", ") + '.';
}

QString checkPostgres(const Settings& settings, const std::optional<DataIdentity>& identity,
                      const QString& keyFingerprint)
{
    const QString id = checkFormat(*Database::openPostgres(settings.databaseUrl), "store", keyFingerprint);
    if (identity && !identity->storeId.isEmpty() && identity->storeId != id)
        throw Failure(Status::Unavailable, FailureCode::OtherDatabase,
                      "This is another database than the one that the data directory belongs to.");
    return id.isEmpty() ? "Reached; the first gateway makes its tables." : "Reached, and sealed under this key.";
}

QString checkSchemas(const Settings& settings, std::vector<Problem>& problems)
{
    QStringList names;
    const SchemaSetPtr schemas = Registry(settings.schemasDir()).current();
    for (const auto& [name, version] : *schemas) {
        names += version.name;
        if (!version.error.isEmpty())
            problems.push_back({FailureCode::SchemaBroken, true,
                                "The schema " + version.name + " does not load. " + version.error,
                                "Fix its file in " + settings.schemasDir() + "."});
    }
    return "Built in or in files: " + names.join(", ") + ".";
}

} // namespace

std::vector<Check> diagnose(const Settings& settings, bool isRunning)
{
    using Problems = std::vector<Problem>;
    std::vector<Check> checks;
    ExistingData existing;
    checks.push_back(runCheck("settings", {}, [&](Problems&) {
        existing = isRunning ? ExistingData{} : ExistingData::of(settings);
        return "Read from flags, the environment and " + settings.configDir + "/forebay.toml.";
    }));
    checks.push_back(runCheck("key", {}, [&](Problems& problems) { return checkKey(settings, problems); }));
    checks.push_back(runCheck("disk", "Change its owner, or the setting data_dir.",
                              [&](Problems& problems) { return checkDisk(settings, problems); }));
    checks.push_back(runCheck("schemas", {}, [&](Problems& problems) { return checkSchemas(settings, problems); }));
    if (!isRunning) {
        checks.push_back(runCheck("listener", {}, [&](Problems&) {
            const http::Server trial({settings.listenAddress, settings.listenPort, settings.tlsCert, settings.tlsKey});
            return GatewayAddress::of(settings, settings.listenPort).url + " is free.";
        }));
    }
    if (existing.key) {
        const QString fingerprint = existing.key->fingerprint();
        checks.push_back(runCheck("stores", "Check that this user can read and write the files in data_dir.",
                                  [&](Problems& problems) { return checkFiles(settings, *existing.key, problems); }));
        if (settings.usesPostgres())
            checks.push_back(
                runCheck("postgresql", "Check that PostgreSQL runs, and the setting database_url.",
                         [&](Problems&) { return checkPostgres(settings, existing.identity, fingerprint); }));
    }
    if (settings.usesKafka()) {
        checks.push_back(runCheck("kafka", {}, [&](Problems& problems) {
            problems = inspectKafka(settings);
            return settings.kafkaBrokers + " answers, and has " + topicsInWords(settings) + ".";
        }));
    }
    return checks;
}

} // namespace forebay
