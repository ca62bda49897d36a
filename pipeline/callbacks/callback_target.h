#pragma once

#include "callbacks/target_guard.h"
#include "config/settings.h"
#include "crypto/sealer.h"
#include "http/message.h"
#include "protocol/callbacks.h"

namespace forebay::callbacks {

// A callback's URL, secret and headers. They move together, so that no receiver gets what was meant for another.
struct CallbackTarget : protocol::CallbackTarget
{
    AllowedAddresses allowed = AllowedAddresses::Public;

    // What a request named, once it is checked; the default target if it named no URL; nothing if there is no default.
    // Throws a Failure that names the field at fault, and quotes no secret.
    static std::optional<CallbackTarget> choose(const CallbackTarget& requested, const Settings& settings);

    // Nothing if alert_url is not set. Throws a Failure that names the setting at fault.
    static std::optional<CallbackTarget> forAlerts(const Settings& settings);

    // A query often holds a token, so the store's columns have a digest in its place.
    static QString storedUrlOf(const QString& url, const Sealer& sealer);
    // A chat channel's webhook has its token in the path, so that goes too.
    static QString storedAlertUrlOf(const QString& url, const Sealer& sealer);
    static QString withoutQuery(const QString& url) { return url.section('?', 0, 0); }

    // All of it, tied to its job and its stored URL.
    QByteArray sealFor(const QString& jobId, const QString& storedUrl, const Sealer& sealer) const;
    static std::optional<CallbackTarget> open(const QString& storedUrl, AllowedAddresses allowed,
                                              const QByteArray& sealed, const QString& jobId, const Sealer& sealer);

    // For what a receiver sends back, which may echo the request.
    QByteArray withoutSecrets(const QByteArray& text) const;
};

struct Payload
{
    QString id;
    QString jobId;
    protocol::CallbackEvent eventType{};
    QByteArray body;
};

// The custom ones first, so that ours have the last word.
http::Headers signedHeaders(const CallbackTarget& target, const Payload& payload, Timestamp now);

} // namespace forebay::callbacks
