#pragma once

#include "base/failure_code.h"

#include <chrono>
#include <stdexcept>

namespace forebay {

// Numbered as HTTP numbers them, because most failures end as a reply.
enum class Status : int {
    Unreachable = 0,
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    MethodNotAllowed = 405,
    Timeout = 408,
    Conflict = 409,
    TooLarge = 413,
    Unsupported = 415,
    Invalid = 422,
    Busy = 429,
    HeadersTooLarge = 431,
    Internal = 500,
    Unavailable = 503,
};

// Why an operation was given up, in words for the user. It is thrown within a thread and passed by value between
// threads. A bad record is not a Failure: it is a Rejection, and the operation goes on.
class Failure : public std::runtime_error
{
public:
    Failure(Status status, FailureCode code, const QString& message, QString field = {})
        : std::runtime_error(message.toStdString()), m_status(status), m_code(code), m_field(std::move(field))
    {
    }

    Status status() const { return m_status; }
    FailureCode code() const { return m_code; }
    const QString& field() const { return m_field; }
    QString message() const { return QString::fromUtf8(what()); }

    // When to try again, if that is known.
    std::optional<std::chrono::seconds> retryAfter() const { return m_retryAfter; }
    Failure withRetryAfter(std::optional<std::chrono::seconds> wait) const
    {
        Failure failure = *this;
        failure.m_retryAfter = wait;
        return failure;
    }

    // The same failure, said of a file or a line: "plans.log: ...".
    Failure at(const QString& place) const { return {m_status, m_code, place + ": " + message(), m_field}; }

    bool isDamage() const { return m_code == FailureCode::StorageDamaged; }
    bool worthRetrying() const
    {
        return m_status == Status::Unreachable || m_status == Status::Busy || m_status == Status::Timeout ||
               m_status > Status::Internal;
    }

    static Failure invalid(const QString& field, const QString& message)
    {
        return {Status::Invalid, FailureCode::InvalidRequest, message, field};
    }
    static Failure notFound(const QString& what)
    {
        return {Status::NotFound, FailureCode::NotFound, "There is no " + what + "."};
    }
    static Failure storage(const QString& message)
    {
        return {Status::Unavailable, FailureCode::StorageFailing, message};
    }
    // A file holds other bytes than were written to it.
    static Failure damaged(const QString& message)
    {
        return {Status::Unavailable, FailureCode::StorageDamaged, message};
    }
    static Failure usage(const QString& message) { return {Status::BadRequest, FailureCode::Usage, message}; }
    static Failure cannotStart(const QString& message) { return {Status::Internal, FailureCode::CannotStart, message}; }

private:
    Status m_status;
    FailureCode m_code;
    QString m_field;
    std::optional<std::chrono::seconds> m_retryAfter;
};

} // namespace forebay
