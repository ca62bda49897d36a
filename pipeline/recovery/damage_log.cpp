#include "recovery/damage_log.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/format.h"
#include "base/json.h"
#include "base/log.h"

#include <QDir>
#include <QJsonDocument>

namespace forebay {
namespace {

constexpr int logFormat = 1;
constexpr size_t keptReports = 100;
// For each store. A failing disk could otherwise fill itself with copies.
constexpr qsizetype keptDirectories = 3;

DamageReport reportFrom(const QJsonValue& fields)
{
    const auto* store = std::ranges::find(storeNames, fields["store"].toString());
    return {store == storeNames.end() ? StoreName::Store : StoreName(store - storeNames.begin()),
            fields["cause"].toString(),
            {fields["lost_records"].toInteger(), fields["lost_uploads"].toInteger(), fields["fully_counted"].toBool()},
            fields["kept_in"].toString(),
            fields["id"].toInteger(),
            parseTime(fields["found_at"].toString()).value_or(Timestamp()),
            parseTime(fields["acknowledged_at"].toString())};
}

void logDamage(const DamageReport& report)
{
    log::error("damage_found", {{"store", nameOf(report.store)},
                                {"cause", report.cause},
                                {"lost_records", report.losses.records},
                                {"lost_uploads", report.losses.uploads},
                                {"kept_in", textOrNull(report.keptIn)}});
}

} // namespace

void Losses::add(const Losses& other)
{
    records += other.records;
    uploads += other.uploads;
    isComplete = isComplete && other.isComplete;
}

QString Losses::inWords() const
{
    QStringList parts;
    if (records > 0)
        parts += formatCount(records, "record") + (records == 1 ? " is lost." : " are lost.");
    if (uploads > 0)
        parts += formatCount(uploads, "upload") + " could not be sent whole.";
    if (!isComplete)
        parts += "What else it held cannot be told.";
    return parts.isEmpty() ? "No record is lost." : parts.join(' ');
}

QJsonObject DamageReport::toJson() const
{
    return {{"id", id},
            {"found_at", formatTime(foundAt)},
            {"store", nameOf(store)},
            {"cause", cause},
            {"lost_records", losses.records},
            {"lost_uploads", losses.uploads},
            {"fully_counted", losses.isComplete},
            {"kept_in", textOrNull(keptIn)},
            {"acknowledged_at", timeOrNull(acknowledgedAt)}};
}

QString DamageLog::Summary::what() const
{
    constexpr std::array subjects = {"The spool", "The embedded broker", "The store", "An uploaded file"};
    return subjects.at(size_t(newest.store)) + QString(" was damaged on disk. ") + losses.inWords();
}

QString DamageLog::Summary::cause() const
{
    return newest.cause + (newest.keptIn.isEmpty() ? "" : " The damaged file is kept in " + newest.keptIn + ".");
}

QString DamageLog::Summary::remedy()
{
    return "Check the disk and the memory, and have what is lost sent again. Then acknowledge the report "
           "(`forebay damage --acknowledge`).";
}

DamageLog::DamageLog(QString dataDir) : m_dataDir(std::move(dataDir))
{
    if (!QFile::exists(path()))
        return;
    const QJsonObject saved = QJsonDocument::fromJson(readFile(path())).object();
    if (saved["format"].toInt() > logFormat)
        throw Failure::cannotStart(path() + " has a format that a newer Forebay wrote. It was left untouched: upgrade "
                                            "this Forebay.");
    m_state.change([&](State& state) {
        for (const QJsonValue report : saved["reports"].toArray())
            state.reports.push_back(reportFrom(report));
        for (size_t store = 0; store < storeNames.size(); ++store) {
            const QJsonValue totals = saved["totals"][storeNames.at(store)];
            state.totals.at(store) = {totals["reports"].toInteger(), totals["lost_records"].toInteger()};
        }
        if (saved["format"] != logFormat)
            add(state, {StoreName::Store, "damage.json, with the earlier reports, cannot be read.", {0, 0, false}});
    });
}

void DamageLog::add(State& state, DamageReport report)
{
    std::vector<DamageReport>& reports = state.reports;
    report.id = reports.empty() ? 1 : reports.back().id + 1;
    report.foundAt = wallClock();
    ++state.totals.at(size_t(report.store)).reports;
    state.totals.at(size_t(report.store)).lostRecords += report.losses.records;
    state.isSaved = false;
    if (reports.size() >= keptReports) {
        // An open report is dropped only if the new one takes over its counts.
        const auto oldest = std::ranges::find_if(
            reports, [&](const DamageReport& each) { return each.acknowledgedAt || each.store == report.store; });
        if (oldest != reports.end() && !oldest->acknowledgedAt)
            report.losses.add(oldest->losses);
        if (oldest != reports.end())
            reports.erase(oldest);
    }
    reports.push_back(std::move(report));
}

void DamageLog::save(State& state) const
{
    if (state.isSaved || m_dataDir.isEmpty())
        return;
    QJsonObject totals;
    for (size_t store = 0; const Totals& each : state.totals)
        totals[storeNames.at(store++)] = QJsonObject{{"reports", each.reports}, {"lost_records", each.lostRecords}};
    replacePrivateFile(path(), QJsonDocument({{"format", logFormat},
                                              {"totals", totals},
                                              {"reports", toJsonArray(state.reports, &DamageReport::toJson)}})
                                   .toJson());
    state.isSaved = true;
}

void DamageLog::report(DamageReport report)
{
    logDamage(report);
    m_state.change([&](State& state) { add(state, std::move(report)); });
    saveIfChanged();
}

void DamageLog::reportDurably(const DamageReport& report)
{
    m_state.change([&](State& state) {
        State changed = state;
        add(changed, report);
        save(changed);
        state = std::move(changed);
    });
    logDamage(report);
}

void DamageLog::saveIfChanged()
{
    try {
        m_state.change([&](State& state) { save(state); });
    } catch (const Failure& failure) {
        log::error("damage_report_not_saved", {{"error", failure.message()}});
    }
}

qint64 DamageLog::acknowledge(qint64 newestId)
{
    return m_state.change([&](State& state) {
        State changed = state;
        qint64 count = 0;
        for (DamageReport& report : changed.reports) {
            if (report.id > newestId || report.acknowledgedAt)
                continue;
            report.acknowledgedAt = wallClock();
            changed.isSaved = false;
            ++count;
        }
        save(changed);
        state = std::move(changed);
        return count;
    });
}

std::vector<DamageReport> DamageLog::reports() const
{
    return m_state.with(
        [](const State& state) { return std::vector<DamageReport>(state.reports.rbegin(), state.reports.rend()); });
}

DamageLog::Summaries DamageLog::summaries() const
{
    return m_state.with([](const State& state) {
        Summaries summaries;
        for (size_t store = 0; store < storeNames.size(); ++store)
            summaries.at(store).totals = state.totals.at(store);
        for (const DamageReport& report : state.reports) {
            if (report.acknowledgedAt)
                continue;
            Summary& summary = summaries.at(size_t(report.store));
            ++summary.openReports;
            summary.losses.add(report.losses);
            summary.newest = report;
        }
        return summaries;
    });
}

QString DamageLog::newKeptDirectory(StoreName store) const
{
    const QDir parent(m_dataDir + "/damaged");
    makePrivateDirectory(parent.path());
    // The first stays, since the later ones are copies of what could be read from it.
    QStringList earlier = parent.entryList({nameOf(store) + QString("-*")}, QDir::Dirs, QDir::Name);
    while (earlier.size() >= keptDirectories)
        QDir(parent.filePath(earlier.takeAt(1))).removeRecursively();
    const QString directory =
        parent.filePath(nameOf(store) + toDateTime(wallClock()).toString("-yyyyMMdd'T'HHmmss.zzz'Z'"));
    makePrivateDirectory(directory);
    return directory;
}

void DamageLog::removeAcknowledgedFiles() const
{
    for (const DamageReport& report : reports()) {
        // By its name alone, so that a wrong path in the file can reach nothing else.
        const QString name = QFileInfo(report.keptIn).fileName();
        if (report.acknowledgedAt && name.startsWith(nameOf(report.store)))
            QDir(m_dataDir + "/damaged/" + name).removeRecursively();
    }
}

} // namespace forebay
