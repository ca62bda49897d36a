#pragma once

#include <QString>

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
    Failure(Status status, QString code, const QString& message, QString field = {})
        : std::runtime_error(message.toStdString()),
          m_status(status),
          m_code(std::move(code)),
          m_field(std::move(field))
    {
    }

    Status status() const { return m_status; }
    const QString& code() const { return m_code; }
    const QString& field() const { return m_field; }
    QString message() const { return QString::fromUtf8(what()); }

    bool isDamage() const { return m_code == damagedCode; }
    bool worthRetrying() const
    {
        return m_status == Status::Unreachable || m_status == Status::Busy || m_status == Status::Timeout ||
               m_status > Status::Internal;
    }

    static Failure invalid(const QString& field, const QString& message)
    {
        return {Status::Invalid, "invalid_request", message, field};
    }
    static Failure notFound(const QString& what)
    {
        return {Status::NotFound, "not_found", "There is no " + what + "."};
    }
    static Failure storage(const QString& message) { return {Status::Unavailable, "storage_failing", message}; }
    // A file holds other bytes than were written to it.
    static Failure damaged(const QString& message) { return {Status::Unavailable, damagedCode, message}; }
    static Failure usage(const QString& message) { return {Status::BadRequest, "usage", message}; }
    static Failure cannotStart(const QString& message) { return {Status::Internal, "cannot_start", message}; }

private:
    static constexpr const char* damagedCode = "storage_damaged";

    Status m_status;
    QString m_code;
    QString m_field;
};

} // namespace forebay
