#include "telemetry/causes.h"

namespace forebay {
namespace {

using protocol::ObjectiveName;
using protocol::Severity;

// A problem may be gone with the next probe.
constexpr auto problemDelay = 5s;
// The rest share one incident, since they likely share a cause too.
constexpr size_t silentSourcesApart = 5;

// Of those with one key, an active one counts before the others, and then the more severe, and then the first.
void addCause(std::vector<Cause>& causes, const Cause& added)
{
    const auto known = std::ranges::find(causes, added.key, &Cause::key);
    const auto rank = [](const Cause& cause) { return std::pair(!cause.isActive, cause.severity); };
    if (known == causes.end())
        causes.push_back(added);
    else if (rank(added) < rank(*known))
        *known = added;
}

qint64 lostToDamage(const StatusSnapshot& now, ObjectiveName name)
{
    qint64 lost = 0;
    for (size_t store = 0; store < now.damage.size(); ++store) {
        if (name == (StoreName(store) == StoreName::Spool ? ObjectiveName::SpoolDamaged : ObjectiveName::StoreDamaged))
            lost += now.damage.at(store).losses.records;
    }
    return lost;
}

void addObjectives(std::vector<Cause>& causes, const StatusSnapshot& now, const ObjectiveWatch& watch)
{
    for (const auto& [rule, miss] : watch.misses()) {
        const Finding& finding = miss.finding;
        if (rule->name == ObjectiveName::SourceSilent || miss.state() == protocol::ObjectiveState::Ok)
            continue;
        // Records that were dropped must be told of, even if all was over within a second.
        const bool isNewLoss = rule->name == ObjectiveName::SpoolEvicting && now.time - miss.since < problemDelay;
        addCause(causes,
                 {.key = finding.causeKey.isEmpty() ? nameOf(rule->name) : finding.causeKey,
                  .isActive = miss.breached && (!finding.isAftermath || isNewLoss),
                  .name = nameOf(rule->name),
                  .severity = rule->severity,
                  .summary = finding.summary + ' ' + finding.cause,
                  .source = finding.source,
                  .holdsUpRecords = finding.causeKey == deliveryCause || rule->name == ObjectiveName::StoreNearlyFull ||
                                    rule->name == ObjectiveName::IngestionQueueSaturation,
                  .lostToDamage = lostToDamage(now, rule->name)});
    }
}

void addProblems(std::vector<Cause>& causes, const StatusSnapshot& now)
{
    for (const auto* problems : {&now.broker.problems, &now.problems}) {
        for (const Problem& problem : *problems)
            addCause(causes, {.key = causeKeyOf(problem),
                              .isActive = true,
                              .name = nameOf(problem.code),
                              .severity = problem.blocking ? Severity::Page : Severity::Warn,
                              .summary = problem.what + ' ' + problem.remedy,
                              .source = problem.source.value_or(""),
                              .delay = problemDelay,
                              .holdsUpRecords = problem.blocking});
    }
    // A broker that is away cannot say whether these still hold.
    for (const FailureCode code :
         {FailureCode::TopicCompacted, FailureCode::TopicLimitLow, FailureCode::UnusedPartitions}) {
        if (!now.broker.reachable)
            addCause(causes, {.key = nameOf(code)});
    }
}

void addSilentSources(std::vector<Cause>& causes, const StatusSnapshot& now)
{
    const QString name = nameOf(ObjectiveName::SourceSilent);
    for (std::span<const SilentSource> rest = now.silentSources; !rest.empty();) {
        const bool isApart = now.silentSources.size() - rest.size() < silentSourcesApart;
        const std::span<const SilentSource> told = isApart ? rest.first(1) : rest;
        addCause(causes, {.key = name + '/' + (isApart ? told[0].name : QString()),
                          .isActive = told[0].isCertain,
                          .name = name,
                          .severity = Severity::Warn,
                          .summary = describeSilence(told, now.time),
                          .source = told.size() == 1 ? told[0].name : QString(),
                          .fleetWideSince = told[0].since});
        rest = rest.subspan(told.size());
    }
}

} // namespace

Observation Observation::of(const ObjectiveInputs& inputs, const ObjectiveWatch& watch)
{
    const StatusSnapshot& now = inputs.snapshot;
    const Sample& totals = inputs.history.latest();
    Observation seen{now.time,
                     {},
                     totals.refusedRequests,
                     totals.evicted,
                     now.spoolRecords,
                     forebay::hasBacklog(now, inputs.settings.flushInterval)};
    addObjectives(seen.causes, now, watch);
    addProblems(seen.causes, now);
    addSilentSources(seen.causes, now);
    if (seen.hasBacklog || now.breaker != BreakerState::Closed)
        addCause(seen.causes, {.key = deliveryCause, .holdsUpRecords = true});
    return seen;
}

} // namespace forebay
