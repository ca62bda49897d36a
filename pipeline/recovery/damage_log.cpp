#include "recovery/damage_log.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/format.h"
#include "base/json.h"
#include "base/log.h"
#include "protocol/codec.h"

#include <QDir>
#include <QJsonDocument>

namespace forebay {

// The file damage.json.
struct DamageFile
{
    int format = 0;
    std::map<QString, DamageLog::Totals> totals; // by store
    std::vector<protocol::DamageReport> reports;
};
BOOST_DESCRIBE_STRUCT(DamageFile, (), (format, totals, reports))
BOOST_DESCRIBE_STRUCT(DamageLog::Totals, (), (reports, lostRecords))

namespace {

constexpr int logFormat = 1;
constexpr size_t keptReports = 100;
// For each store. A failing disk could otherwise fill itself with copies.
constexpr qsizetype keptDirectories = 3;

DamageReport reportFrom(const protocol::DamageReport& saved)
{
    return {.store = saved.store == unknownEnumerator<StoreName>() ? StoreName::Store : saved.store,
            .cause = saved.cause,
            .losses = {saved.lostRecords, saved.lostUploads, saved.fullyCounted},
            .keptIn = saved.keptIn.value_or(""),
            .id = saved.id,
            .foundAt = saved.foundAt,
            .acknowledgedAt = saved.acknowledgedAt};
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

protocol::DamageReport DamageReport::toProtocol() const
{
    return {.id = id,
            .foundAt = foundAt,
            .store = store,
            .cause = cause,
            .lostRecords = losses.records,
            .lostUploads = losses.uploads,
            .fullyCounted = losses.isComplete,
            .keptIn = protocol::nullIfEmpty(keptIn),
            .acknowledgedAt = acknowledgedAt};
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
    return "Check the disk and the memory, and have what is lost sent again. Then acknowledge the report.";
}

DamageLog::DamageLog(QString dataDir) : m_dataDir(std::move(dataDir))
{
    if (!QFile::exists(path()))
        return;
    auto saved = protocol::decode<DamageFile>(readFile(path()));
    if (saved.format > logFormat)
        throw Failure::cannotStart(path() + " has a format that a newer Forebay wrote. It was left untouched: upgrade "
                                            "this Forebay.");
    m_state.change([&](State& state) {
        std::ranges::transform(saved.reports, std::back_inserter(state.reports), reportFrom);
        for (size_t store = 0; store < state.totals.size(); ++store)
            state.totals.at(store) = saved.totals[nameOf(StoreName(store))];
        if (saved.format != logFormat)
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
    DamageFile file{logFormat};
    for (size_t store = 0; store < state.totals.size(); ++store)
        file.totals[nameOf(StoreName(store))] = state.totals.at(store);
    std::ranges::transform(state.reports, std::back_inserter(file.reports), &DamageReport::toProtocol);
    replacePrivateFile(path(), QJsonDocument(protocol::encodeObject(file)).toJson());
    state.isSaved = true;
}

void DamageLog::report(DamageReport report)
{
    logDamage(report);
    m_state.change([&](State& state) { add(state, std::move(report)); });
    saveIfChanged();
}

void DamageLog::changeDurably(const std::function<void(State&)>& change)
{
    m_state.change([&](State& state) {
        State changed = state;
        change(changed);
        save(changed);
        state = std::move(changed);
    });
}

void DamageLog::reportDurably(const DamageReport& report)
{
    changeDurably([&](State& state) { add(state, report); });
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
    qint64 count = 0;
    changeDurably([&](State& state) {
        for (DamageReport& report : state.reports) {
            if (report.id > newestId || report.acknowledgedAt)
                continue;
            report.acknowledgedAt = wallClock();
            state.isSaved = false;
            ++count;
        }
    });
    return count;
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
        for (size_t store = 0; store < enumeratorCount<StoreName>; ++store)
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
    QStringList earlier = parent.entryList({nameOf(store) + "-*"}, QDir::Dirs, QDir::Name);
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
