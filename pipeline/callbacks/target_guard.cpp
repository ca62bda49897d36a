#include "callbacks/target_guard.h"

#include <QtEndian>

namespace forebay::callbacks {
namespace {

bool isInAny(const QHostAddress& address, std::initializer_list<const char*> ranges)
{
    return std::ranges::any_of(ranges,
                               [&](const char* range) { return address.isInSubnet(QHostAddress::parseSubnet(range)); });
}

QHostAddress embeddedIpv4(const QHostAddress& address, int atByte)
{
    const Q_IPV6ADDR bytes = address.toIPv6Address();
    return QHostAddress(qFromBigEndian<quint32>(&bytes.c[atByte]));
}

QHostAddress unmapped(const QHostAddress& address)
{
    return isInAny(address, {"::ffff:0:0/96"}) ? embeddedIpv4(address, 12) : address;
}

QString hostOf(const QUrl& url)
{
    const QString host = url.host(QUrl::FullyEncoded);
    return host.endsWith('.') ? host.chopped(1) : host;
}

} // namespace

// The ranges are those of IANA's registries of special-purpose addresses.
bool isPublic(const QHostAddress& address)
{
    if (address.protocol() == QHostAddress::IPv4Protocol)
        return !isInAny(address, {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
                                  "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16",
                                  "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"});
    if (isInAny(address, {"::ffff:0:0/96", "64:ff9b::/96"}))
        return isPublic(embeddedIpv4(address, 12));
    if (isInAny(address, {"2002::/16"}))
        return isPublic(embeddedIpv4(address, 2));
    return isInAny(address, {"2000::/3"}) && !isInAny(address, {"2001::/23", "2001:db8::/32", "3fff::/20"});
}

std::optional<QHostAddress> literalAddress(const QUrl& url)
{
    // With a final dot QUrl takes it for a name, so it goes through QUrl again without.
    const QHostAddress address(url.host().contains(':') ? url.host() : QUrl("http://" + hostOf(url)).host());
    return address.isNull() ? std::nullopt : std::optional(address);
}

TargetGuard::TargetGuard(const QStringList& allowed)
{
    for (const QString& entry : allowed) {
        if (const auto range = QHostAddress::parseSubnet(entry); range.second >= 0)
            m_ranges += range;
        else
            m_hosts += entry.toLower();
    }
}

bool TargetGuard::trustsName(const QUrl& url, AllowedAddresses allowed) const
{
    return allowed == AllowedAddresses::Anywhere || m_hosts.contains(hostOf(url));
}

bool TargetGuard::permits(const QUrl& url, AllowedAddresses allowed, const QHostAddress& address) const
{
    const QHostAddress plain = unmapped(address);
    return trustsName(url, allowed) || (allowed == AllowedAddresses::Loopback && plain.isLoopback()) ||
           std::ranges::any_of(m_ranges, [&](const auto& range) { return plain.isInSubnet(range); }) ||
           (url.scheme() == "https" && isPublic(plain));
}

QList<QHostAddress> TargetGuard::permitted(const QUrl& url, AllowedAddresses allowed,
                                           const QList<QHostAddress>& addresses) const
{
    QList<QHostAddress> kept = addresses;
    kept.removeIf([&](const QHostAddress& address) { return !permits(url, allowed, address); });
    return kept;
}

bool TargetGuard::mightPermit(const QUrl& url, AllowedAddresses allowed) const
{
    if (const std::optional<QHostAddress> address = literalAddress(url))
        return permits(url, allowed, *address);
    if (hostOf(url) == "localhost" || hostOf(url).endsWith(".localhost"))
        return permits(url, allowed, QHostAddress::LocalHost) || permits(url, allowed, QHostAddress::LocalHostIPv6);
    // A name may turn out to be in an allowed range.
    return url.scheme() == "https" || trustsName(url, allowed) || !m_ranges.isEmpty();
}

QString TargetGuard::refusal(const QUrl& url)
{
    return "Callbacks go only to public addresses over HTTPS, and " + url.scheme() + "://" +
           url.authority(QUrl::FullyEncoded) +
           " is not one. To allow it, add its host or range to the setting callback_allow.";
}

} // namespace forebay::callbacks
