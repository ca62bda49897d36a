#pragma once

#include "config/settings.h"

#include <QUrl>

namespace forebay::client {

// A gateway, and how to be let in.
struct Endpoint
{
    QUrl url;
    // Given by the user, and so sent wherever the user says.
    QString token;
    // Found on this machine. Each is sent only to a gateway that has shown it to be its own.
    QStringList foundTokens;
    QString caFile;
    // The certificate of a gateway on this machine, trusted as it is.
    QString pinnedCertificateFile;
    QString tenant;
};

struct EndpointOptions
{
    QString url;
    QString caFile;
};

// Whether the installed service listens where a gateway with these settings would, and this user may reach it.
bool serviceHoldsPort(const Settings& settings);

// In order: the URL that is given or in FOREBAY_URL; the server that holds the data directory; the installed service.
// Throws a Failure if there is none.
Endpoint locateGateway(const EndpointOptions& options, const std::function<Settings()>& localSettings,
                       const QProcessEnvironment& environment);

} // namespace forebay::client
