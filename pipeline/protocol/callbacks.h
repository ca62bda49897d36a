// Callbacks, and the attempts to deliver them.
#pragma once

#include "protocol/list.h"

namespace forebay::protocol {

BOOST_DEFINE_ENUM_CLASS(CallbackStatus, Pending, Delivered, Dead)

constexpr Spelling spellingOf(CallbackStatus /*status*/)
{
    return {Spelling::Case::Upper};
}

BOOST_DEFINE_ENUM_CLASS(CallbackEvent, IngestSucceeded, IngestFailed, IngestCancelled, AlertFiring, AlertResolved)

constexpr Spelling spellingOf(CallbackEvent /*event*/)
{
    return {.separator = "."};
}

struct CallbackTarget
{
    QString url;
    QString secret;
    QJsonObject headers;
};
BOOST_DESCRIBE_STRUCT(CallbackTarget, (), (url, secret, headers))

// Its fields are also columns of flyquery_callback_outbox.
struct Callback
{
    QString id;
    QString ingestJobId; // for an alert, its incident's id
    QString callbackUrl;
    CallbackEvent eventType{};
    CallbackStatus status{};
    qint64 attempts = 0;
    Nullable<Timestamp> lastAttemptAt;
    Nullable<int> lastStatusCode;
    Nullable<QString> lastError;
    Nullable<Timestamp> nextAttemptAt;
    Timestamp createdAt;
    Nullable<Timestamp> finishedAt;

    bool isAlert() const
    {
        return eventType == CallbackEvent::AlertFiring || eventType == CallbackEvent::AlertResolved;
    }
};
BOOST_DESCRIBE_STRUCT(Callback, (),
                      (id, ingestJobId, callbackUrl, eventType, status, attempts, lastAttemptAt, lastStatusCode,
                       lastError, nextAttemptAt, createdAt, finishedAt))

using CallbackList = VersionedList<Callback, Timestamp>;

// Its fields are also columns of callback_attempts.
struct CallbackAttempt
{
    Timestamp attemptedAt;
    qint64 durationMs = 0;
    Nullable<int> statusCode;
    Nullable<QString> error;
    QString reply;
};
BOOST_DESCRIBE_STRUCT(CallbackAttempt, (), (attemptedAt, durationMs, statusCode, error, reply))

struct CallbackFilter
{
    static constexpr bool nullMeansEmpty = true;

    Optional<CallbackStatus> status;
    Optional<QString> jobId;
    // Another name for job_id.
    Optional<QString> ingestJobId;
    Optional<QString> callbackUrl;
};
BOOST_DESCRIBE_STRUCT(CallbackFilter, (), (status, jobId, ingestJobId, callbackUrl))

// For the callbacks of one job.
struct JobCallbackFilter
{
    Optional<CallbackStatus> status;
};
BOOST_DESCRIBE_STRUCT(JobCallbackFilter, (), (status))

// Has either `ids` or `filter`.
struct RedeliveryRequest
{
    Optional<QStringList> ids;
    Optional<CallbackFilter> filter;
    Optional<Timestamp> asOf;
};
BOOST_DESCRIBE_STRUCT(RedeliveryRequest, (), (ids, filter, asOf))

struct RedeliveryResult
{
    qint64 count = 0;
    qint64 redelivered = 0;
};
BOOST_DESCRIBE_STRUCT(RedeliveryResult, (), (count, redelivered))

} // namespace forebay::protocol
