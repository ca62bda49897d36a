// Where a callback may go. A job's creator chooses the URL, so without this any sender could make the gateway post to
// whatever it can reach on its own network.
#pragma once

#include <QHostAddress>
#include <QStringList>
#include <QUrl>

namespace forebay::callbacks {

// What a URL may name beyond public HTTPS. Stored with each callback.
enum class AllowedAddresses {
    Public = 0,
    Loopback = 1, // named by an operator
    Anywhere = 2, // the configured default
};

// Whether an address is routed on the Internet, also when it is wrapped in IPv6.
bool isPublic(const QHostAddress& address);

// The address, if the URL's host is one. QUrl has brought spellings such as 0x7f.1 and 2130706433 to the usual form.
std::optional<QHostAddress> literalAddress(const QUrl& url);

class TargetGuard
{
public:
    // `allowed` is the setting callback_allow.
    explicit TargetGuard(const QStringList& allowed);

    // Of the addresses that the URL's host has, those that may be connected to.
    QList<QHostAddress> permitted(const QUrl& url, AllowedAddresses allowed,
                                  const QList<QHostAddress>& addresses) const;
    // False if the URL is sure to be refused, which can be told without a look-up.
    bool mightPermit(const QUrl& url, AllowedAddresses allowed) const;

    // Whether any address that its host may have is permitted.
    bool trustsName(const QUrl& url, AllowedAddresses allowed) const;

    static QString refusal(const QUrl& url);

private:
    bool permits(const QUrl& url, AllowedAddresses allowed, const QHostAddress& address) const;

    QStringList m_hosts;
    QList<std::pair<QHostAddress, int>> m_ranges;
};

} // namespace forebay::callbacks
