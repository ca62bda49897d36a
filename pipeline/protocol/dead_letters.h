// Dead letters, and the actions on them.
#pragma once

#include "base/rejection.h"
#include "protocol/callbacks.h"

namespace forebay::protocol {

BOOST_DEFINE_ENUM_CLASS(LetterState, Open, Replayed, Discarded)

// Its fields are also columns of dead_letters.
struct DeadLetter
{
    QString id;
    LetterState state{};
    Reason reason{};
    QString detail;
    qint64 position = 0;
    Nullable<QString> queryHash;
    Nullable<QString> planVersion;
    QString source;
    Nullable<QString> peerAddress;
    qint64 size = 0;
    Timestamp receivedAt;
    qint64 replayAttempts = 0;
    QString tenantId;
    Nullable<QString> jobId;
    Nullable<QString> fileId;
};
BOOST_DESCRIBE_STRUCT(DeadLetter, (),
                      (id, state, reason, detail, position, queryHash, planVersion, source, peerAddress, size,
                       receivedAt, replayAttempts, tenantId, jobId, fileId))

using DeadLetterList = VersionedList<DeadLetter, qint64>;

BOOST_DEFINE_ENUM_CLASS(LetterEventKind, Rejected, Replayed, ReplayFailed, ReplaySkipped, Resubmitted, Reopened,
                        Discarded, Restored, FoundDamaged)

// Its fields are also columns of dead_letter_events.
struct LetterEvent
{
    Timestamp createdAt;
    LetterEventKind event{};
    QString actor;
    Nullable<QString> jobId;
    Nullable<Reason> reason;
    Nullable<QString> detail;
};
BOOST_DESCRIBE_STRUCT(LetterEvent, (), (createdAt, event, actor, jobId, reason, detail))

struct DeadLetterWithHistory : DeadLetter
{
    // Whether a replay holds it now.
    bool claimed = false;
    std::vector<LetterEvent> history;
};
BOOST_DESCRIBE_STRUCT(DeadLetterWithHistory, (DeadLetter), (claimed, history))

BOOST_DEFINE_ENUM_CLASS(StateFilter, Open, Replayed, Discarded, Resolved, All)

// An empty text matches the dead letters that lack the field.
struct DeadLetterFilter
{
    static constexpr bool nullMeansEmpty = true;

    Optional<StateFilter> state;
    Optional<Reason> reason;
    Optional<QString> detail;
    Optional<QString> queryHash;
    Optional<QString> planVersion;
    Optional<QString> source;
    Optional<QString> jobId;
    Optional<QString> fileId;
    Optional<Timestamp> since;
    Optional<Timestamp> until;
    // Text to search the payloads for.
    Optional<QString> q;
};
BOOST_DESCRIBE_STRUCT(DeadLetterFilter, (),
                      (state, reason, detail, queryHash, planVersion, source, jobId, fileId, since, until, q))

BOOST_DEFINE_ENUM_CLASS(GroupBy, Reason, Detail, QueryHash, PlanVersion, Source)

struct GroupQuery
{
    Optional<GroupBy> by;
};
BOOST_DESCRIBE_STRUCT(GroupQuery, (), (by))

struct DeadLetterGroup
{
    Nullable<QString> value;
    // The value once more, in the one of these that the list is grouped by.
    Optional<Nullable<QString>> reason;
    Optional<Nullable<QString>> detail;
    Optional<Nullable<QString>> queryHash;
    Optional<Nullable<QString>> planVersion;
    Optional<Nullable<QString>> source;
    qint64 count = 0;
    Timestamp firstSeen;
    Timestamp lastSeen;
    DeadLetter newest;
};
BOOST_DESCRIBE_STRUCT(DeadLetterGroup, (),
                      (value, reason, detail, queryHash, planVersion, source, count, firstSeen, lastSeen, newest))

using DeadLetterGroupList = VersionedList<DeadLetterGroup, qint64>;

struct ExportQuery
{
    Optional<Bounded<0>> after;
};
BOOST_DESCRIBE_STRUCT(ExportQuery, (), (after))

struct ExportedDeadLetter : DeadLetter
{
    // Null if it is damaged in the store.
    Nullable<Base64> payloadBase64;
};
BOOST_DESCRIBE_STRUCT(ExportedDeadLetter, (DeadLetter), (payloadBase64))

struct ExportPage
{
    std::vector<ExportedDeadLetter> items;
    // The `after` of the next page; null at the end.
    Nullable<qint64> next;
};
BOOST_DESCRIBE_STRUCT(ExportPage, (), (items, next))

// Has either `ids` or `filter`.
struct LetterSelection
{
    Optional<QStringList> ids;
    Optional<DeadLetterFilter> filter;
    Optional<Bounded<0>> asOf;
};
BOOST_DESCRIBE_STRUCT(LetterSelection, (), (ids, filter, asOf))

// To discard, restore or purge.
struct LetterActionRequest : LetterSelection
{
    Optional<Bounded<0>> changedAfter;
};
BOOST_DESCRIBE_STRUCT(LetterActionRequest, (LetterSelection), (changedAfter))

struct DiscardResult
{
    qint64 count = 0;
    qint64 discarded = 0;
    // The request that restores just these.
    LetterActionRequest undo;
};
BOOST_DESCRIBE_STRUCT(DiscardResult, (), (count, discarded, undo))

struct RestoreResult
{
    qint64 count = 0;
    qint64 restored = 0;
    Optional<QString> warning;
};
BOOST_DESCRIBE_STRUCT(RestoreResult, (), (count, restored, warning))

struct PurgeResult
{
    qint64 count = 0;
    qint64 purged = 0;
};
BOOST_DESCRIBE_STRUCT(PurgeResult, (), (count, purged))

struct DraftSchema
{
    QString version;
    QString text;
};
BOOST_DESCRIBE_STRUCT(DraftSchema, (), (version, text))

// Records a second.
using ReplayRate = Bounded<1, 1'000'000>;

struct ReplayRequest : LetterSelection
{
    Optional<ReplayRate> rate;
    Optional<bool> dryRun;
    Optional<QJsonObject> set;
    Optional<QStringList> remove;
    Optional<CallbackTarget> callback;
    // Takes the place of a version, in a dry run.
    Optional<DraftSchema> draft;
};
BOOST_DESCRIBE_STRUCT(ReplayRequest, (LetterSelection), (rate, dryRun, set, remove, callback, draft))

} // namespace forebay::protocol
