#pragma once

#include "callbacks/callback_target.h"
#include "jobs/job.h"
#include "store/access_scope.h"
#include "store/store.h"

namespace forebay::jobs {

struct Idempotency
{
    QString keyHash;
    QString bodyChecksum;
};

struct Filter
{
    AccessScope scope;
    QString workspace;
    QString status;
    QString kind;
    QString dataset;
};

// The jobs in the store. Functions that take a Database work within the caller's transaction. Results in JSON are in
// the API's form.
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
        QJsonObject reply;
        bool isNew = true;
    };

    // If `idempotency` repeats an earlier request, stores nothing and gives that one's reply. Otherwise `prepare` runs
    // first, in the same transaction, and may complete the job; `replyOf` makes the reply from the job as stored.
    Created create(Job job, const std::optional<callbacks::CallbackTarget>& callback,
                   const std::optional<Idempotency>& idempotency, const std::function<void(Database&, Job&)>& prepare,
                   const std::function<QJsonObject(const QJsonObject&)>& replyOf = {});

    // Throws a Failure if there is none within the scope.
    QJsonObject item(const QString& id, const AccessScope& scope);
    QJsonObject list(const Filter& filter, Page page);
    QJsonObject events(const QString& id, Page page);
    // Pending and running, oldest first.
    std::vector<Job> unfinished(const QString& holder, int limit);

    // These return false if the job has ended in the meantime.
    bool begin(const QString& id);
    static bool report(Database& database, const QString& id, const QJsonObject& progress, const QJsonObject& result);
    // Stores the callback in the same transaction. With no `result`, the last reported stays.
    bool end(const QString& id, JobOutcome outcome, const std::optional<QJsonObject>& result, const QString& message,
             const std::function<void(Database&)>& alongside = {});

    void note(const QString& id, const QString& event, const QString& message);

private:
    void enqueueCallback(Database& database, const QString& id, JobOutcome outcome, Timestamp now) const;

    const Settings& m_settings;
    Store& m_store;
    std::function<void()> m_onEnded;
};

} // namespace forebay::jobs
