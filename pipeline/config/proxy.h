#pragma once

#include <QNetworkProxy>
#include <QProcessEnvironment>
#include <QUrl>

namespace forebay {

// The proxy that HTTPS_PROXY or HTTP_PROXY names for a URL, in either case of letters. Empty for loopback, and for what
// NO_PROXY lists: `*`, names with their subdomains, addresses and ranges.
QUrl proxyFor(const QUrl& url, const QProcessEnvironment& environment = QProcessEnvironment::systemEnvironment());

QNetworkProxy networkProxyFor(const QUrl& url);

} // namespace forebay
