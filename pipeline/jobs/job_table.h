#pragma once

#include "callbacks/callback_target.h"
#include "jobs/job.h"
#include "protocol/status.h"
#include "store/access_scope.h"
#include "store/store.h"

namespace forebay::jobs {

struct Idempotency
{
    QString keyHash;
    QString bodyChecksum;
};

// The jobs in the store. Functions that take a Database work within the caller's transaction.
class JobTable
{
public:
    // `onEnded` is called after a job has ended here, and so may have a callback to send.
    JobTable(const Settings& settings, Store& store, std::function<void()> onEnded)
        : m_settings(settings), m_store(store), m_onEnded(std::move(onEnded))
    {
    }

    struct Created
    {
        QString id;
        QByteArray reply;
        bool isNew = true;
    };

    struct Creation
    {
        std::optional<callbacks::CallbackTarget> callback;
        // If it repeats an earlier request, nothing is stored, and that one's reply is given.
        std::optional<Idempotency> idempotency;
        // Runs first, in the same transaction, and may complete the job.
        std::function<void(Database&, Job&)> prepare;
        // By default the reply is the job itself.
        std::function<QByteArray(const protocol::Job&)> replyOf;
    };

    Created create(Job job, const Creation& creation);

    // Throws a Failure if there is none within the scope.
    protocol::Job find(const QString& id, const AccessScope& scope);
    protocol::List<protocol::Job> list(const AccessScope& scope, const std::optional<QString>& workspace,
                                       const protocol::JobFilter& filter, protocol::Page page);
    protocol::List<protocol::JobEvent> events(const QString& id, protocol::Page page);
    // Pending and running, oldest first. If there are more than `limit`, sources take turns, and so do their replays.
    std::vector<Job> unfinished(const QString& dataDirId, int limit);
    // Of all gateways, unless a `dataDirId` is given.
    static protocol::JobCounts countUnfinished(Database& database, const std::optional<QString>& dataDirId = {});

    // These return false if the job has ended in the meantime.
    bool begin(const QString& id);
    static bool report(Database& database, const QString& id, const protocol::JobProgress& progress,
                       const protocol::JobResult& result);
    // Stores the callback in the same transaction, after `inSameTransaction` has run in it. The last reported result
    // stays.
    bool end(const QString& id, JobStatus status, const QString& message,
             const std::function<void(Database&)>& inSameTransaction = {});

    // Until its next report.
    void noteWaiting(const QString& id, const QString& why, protocol::JobProgress progress);

private:
    void insert(Database& database, const Job& job, const std::optional<callbacks::CallbackTarget>& callback) const;
    void enqueueCallback(Database& database, const QString& id, protocol::CallbackEvent event, Timestamp now) const;

    const Settings& m_settings;
    Store& m_store;
    std::function<void()> m_onEnded;
};

} // namespace forebay::jobs
