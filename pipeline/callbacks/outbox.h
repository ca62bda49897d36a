// The table flyquery_callback_outbox. Each function works within the caller's transaction.
#pragma once

#include "callbacks/attempt_runner.h"
#include "protocol/status.h"
#include "store/audit.h"
#include "telemetry/counters.h"

namespace forebay::callbacks {

// A row as it is stored: its target is still sealed.
struct Delivery
{
    Payload payload;
    QString tenant;
    QString url; // see CallbackTarget::storedUrlOf()
    AllowedAddresses allowed = AllowedAddresses::Public;
    QByteArray sealed;
    QString traceparent;
    QString lease;

    QString receiver() const;
    QString host() const;
};

// Does nothing if a row has its id.
void enqueue(Database& database, const Delivery& delivery, Timestamp now, Timestamp due);

struct ClaimRequest
{
    Timestamp now;
    Timestamp leasedUntil;
    int rows = 0;
    QStringList skippedReceivers;
    QStringList skippedHosts;
    // Asked of each row that is due, so that only what can start at once is claimed.
    std::function<bool(const Delivery&)> take;
};

std::vector<Delivery> claimDue(Database& database, const ClaimRequest& claim);
// When the next row falls due, after `now`.
std::optional<Timestamp> nextDue(Database& database, Timestamp now);
// These end leases with nothing recorded.
void release(Database& database, const QString& id, const QString& lease);
void releaseAll(Database& database);
// After the clock was set back: no row waits longer than its step of the schedule, and no lease outlasts a new one.
void limitWaits(Database& database, Timestamp now, const std::vector<Millis>& backoff, Timestamp longestLease);

struct Recorded
{
    CallbackOutcome outcome = CallbackOutcome::Failed;
    qint64 attempts = 0;
};

Recorded record(Database& database, const Delivery& delivery, const Attempt& attempt,
                const std::vector<Millis>& backoff, Timestamp now);

// Who looks at callbacks.
struct Viewer
{
    enum class UrlQueries {
        None,
        OfRequests, // but not that of default_callback_url, which is the whole gateway's
        All,
    };

    AccessScope scope;
    // Of which URLs they may see the query.
    UrlQueries urlQueries = UrlQueries::None;
    const Sealer& sealer;
};

struct Selection
{
    QStringList ids;
    protocol::CallbackFilter filter;
    // Only those that have not changed since, so that an action covers no more than was counted.
    std::optional<Timestamp> asOf;

    Conditions conditions(const Viewer& viewer) const;
};

protocol::List<protocol::Callback> list(Database& database, const Viewer& viewer, const Selection& selection,
                                        protocol::Page page);
// These throw a Failure if there is none within the reader's scope.
protocol::Callback find(Database& database, const Viewer& viewer, const QString& id);
protocol::List<protocol::CallbackAttempt> listAttempts(Database& database, const Viewer& viewer, const QString& id,
                                                       protocol::Page page);
// Starts the schedule anew, and returns for how many.
qint64 redeliver(Database& database, const Viewer& viewer, const Selection& selection, const Actor& actor,
                 Timestamp due);

// Takes time that grows with the table, unlike countPending().
protocol::CallbackCounts countByStatus(Database& database);
qint64 countPending(Database& database);

} // namespace forebay::callbacks
