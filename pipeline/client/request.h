#pragma once

#include "base/clock.h"
#include "base/failure.h"

#include <QMap>

#include <functional>

namespace forebay::client {

struct Upload
{
    QString path;
    QMap<QString, QString> fields;
    std::function<void(qint64 sent, qint64 total)> onProgress;
};

struct RawRequest
{
    QByteArray method = "GET";
    // Under /api/v1, with users' text percent-encoded.
    QString path;
    QMap<QString, QString> query;
    QByteArray body;
    QMap<QByteArray, QByteArray> headers;
    std::optional<Upload> upload;
    // Without a byte in either direction. 0 for none, as for work that grows with the store.
    Millis timeout = 30s;
};

// A request whose reply holds a T. client/routes.h makes them.
template <typename T>
struct Request : RawRequest
{
    T (*decode)(const QByteArray& body) = nullptr;
};

struct RawReply
{
    int status = 0;
    QByteArray body;
    // For an error or a lost connection. Intake's 422 is none: its records are stored.
    std::optional<Failure> failure;
    Millis retryAfter{};
};

template <typename T>
struct Reply : RawReply
{
    // Empty if there is a failure.
    T value{};
};

template <typename T>
using Handler = std::type_identity_t<std::function<void(const Reply<T>&)>>;

// The value of a reply that has no body, or whose body is not JSON.
struct NoValue
{
};

} // namespace forebay::client
