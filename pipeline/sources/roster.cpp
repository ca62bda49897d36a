#include "sources/roster.h"

#include "base/bytes.h"

namespace forebay::sources {
namespace {

constexpr auto saveInterval = 5s;
// Within this, a gateway of the fleet has saved that it saw an expected source, and this one has read that.
constexpr auto fleetDelay = 3s;
// Agents need a moment to notice that the gateway is back.
constexpr auto longestGraceAfterStart = 5min;

} // namespace

Roster::Roster(Store& store, const SharedConfig& sharedConfig, const Containment& containment, SourceStats& stats)
    : m_store(store), m_sharedConfig(sharedConfig), m_containment(containment), m_stats(stats)
{
    readLastSeen(source_table::Of::Expected);
    m_worker.every(1s, [this] { poll(); });
    m_worker.every(10min, [this] {
        m_stats.forgetIf([senders = m_sharedConfig.senders()](const QByteArray& name, Timestamp lastSeen) {
            return !senders.contains(name) && wallClock() - lastSeen > 1h;
        });
    });
}

Roster::~Roster()
{
    m_worker.stop([this] { saveLastSeen(true); });
}

void Roster::poll()
{
    saveLastSeen(false);
    const auto isExpected = [](const SourceRule& rule) { return rule.expectEveryS.has_value(); };
    if (m_store.isShared() && std::ranges::any_of(m_containment.rules().sources, isExpected))
        readLastSeen(source_table::Of::Expected);
}

void Roster::readLastSeen(source_table::Of sources)
{
    try {
        const LastSeenTimes read =
            m_store.read([&](Database& database) { return source_table::readLastSeen(database, sources); });
        m_stored.change([&](LastSeenTimes& stored) { stored.insert(read); });
        m_readAt.set(Steady::now());
    } catch (const Failure&) { // status says that the store is away
    }
}

void Roster::saveLastSeen(bool isLast)
{
    QSet<QByteArray> expected;
    for (const SourceRule& rule : m_containment.rules().sources) {
        if (rule.expectEveryS && m_store.isShared())
            expected += rule.name.toUtf8();
    }
    const auto now = Steady::now();
    LastSeenTimes unsaved = m_stats.lastSeen();
    unsaved.removeIf([&, stored = m_stored.get()](const LastSeenTimes::iterator& seen) {
        const auto savedAt = m_savedAt.constFind(seen.key());
        const bool isDue =
            isLast || savedAt == m_savedAt.cend() || now - *savedAt >= saveInterval || expected.contains(seen.key());
        return !isDue || *seen <= stored.value(seen.key());
    });
    if (unsaved.isEmpty())
        return;
    try {
        m_store.write([&](Database& database) { source_table::saveLastSeen(database, unsaved); });
    } catch (const Failure&) { // they are tried again
        return;
    }
    m_stored.change([&](LastSeenTimes& stored) { stored.insert(unsaved); });
    m_savedAt.removeIf([&](const auto& each) { return now - each.value() >= saveInterval; });
    for (const QByteArray& name : unsaved.keys())
        m_savedAt[name] = now;
}

std::vector<SilentSource> Roster::silent() const
{
    SourceRules rules = m_containment.rules();
    if (std::erase_if(rules.sources, [](const SourceRule& rule) { return !rule.expectEveryS; }); rules.sources.empty())
        return {};
    const Timestamp now = wallClock();
    const LastSeenTimes seenHere = m_stats.lastSeen();
    const LastSeenTimes stored = m_stored.get();
    const std::optional<Steady::time_point> readAt = m_readAt.get();
    const bool knowsOfFleet = !m_store.isShared() || (readAt && Steady::now() - *readAt < fleetDelay);

    std::vector<SilentSource> found;
    for (const SourceRule& rule : rules.sources) {
        const QByteArray name = rule.name.toUtf8();
        const std::chrono::seconds expected(rule.expectEveryS.value_or(0));
        const Timestamp since =
            std::max({seenHere.value(name), stored.value(name), rule.expectedSince.value_or(Timestamp())});
        if (now - since <= expected + (m_store.isShared() ? fleetDelay : 0s))
            continue;
        const bool hasHadTime = now - m_startedAt > std::min<std::chrono::seconds>(expected, longestGraceAfterStart);
        found.push_back({rule.name, since, expected, knowsOfFleet && hasHadTime});
    }
    std::ranges::stable_sort(found, {}, &SilentSource::since);
    return found;
}

std::vector<protocol::Source> Roster::list(const protocol::SourceFilter& filter)
{
    readLastSeen(source_table::Of::All);
    return listAsKnown(filter);
}

std::vector<protocol::Source> Roster::listAsKnown(const protocol::SourceFilter& filter) const
{
    const bool isByHash = !filter.queryHash.value_or("").isEmpty();
    std::unordered_map<QString, protocol::Source> byName;
    for (protocol::Source& counted :
         m_stats.list(isByHash ? std::optional(QueryHash(view(filter.queryHash->toLatin1()))) : std::nullopt))
        byName.emplace(QString(counted.name), std::move(counted));
    const auto update = [&](const QString& name, const auto& change) {
        if (!isByHash || byName.contains(name))
            change(byName.try_emplace(name, protocol::Source{name}).first->second);
    };

    const LastSeenTimes stored = m_stored.get();
    for (const std::shared_ptr<const Principal>& sender : m_sharedConfig.senders())
        update(QString::fromUtf8(sender->name), [&](protocol::Source& source) {
            source.tenant = protocol::nullIfEmpty(QString::fromUtf8(sender->tenant));
            if (stored.contains(sender->name))
                source.lastSeenAt = std::max(source.lastSeenAt, std::optional(stored[sender->name]));
        });
    for (const SourceRule& rule : m_containment.rules().sources)
        update(rule.name, [&](protocol::Source& source) {
            source.rateLimit = rule.rateLimit;
            source.expectEveryS = rule.expectEveryS;
        });
    for (const SilentSource& each : silent())
        update(each.name, [&](protocol::Source& source) { source.silent = each.isCertain; });

    std::vector<protocol::Source> sources;
    for (auto& [name, source] : byName) {
        if (name.contains(filter.name.value_or(""), Qt::CaseInsensitive))
            sources.push_back(std::move(source));
    }
    std::ranges::sort(sources, [](const protocol::Source& a, const protocol::Source& b) {
        const auto rank = [](const protocol::Source& source) {
            return std::tuple(source.rate, source.silent, source.accepted + source.rejected + source.refused);
        };
        return rank(a) != rank(b) ? rank(a) > rank(b) : a.name < b.name;
    });
    return sources;
}

} // namespace forebay::sources
