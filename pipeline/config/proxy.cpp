#include "config/proxy.h"

#include <QRegularExpression>

namespace forebay {
namespace {

QString eitherCase(const QProcessEnvironment& environment, const QString& name)
{
    const QString lower = environment.value(name).trimmed();
    return lower.isEmpty() ? environment.value(name.toUpper()).trimmed() : lower;
}

bool isExempt(const QString& host, int port, const QString& entry)
{
    if (const auto range = QHostAddress::parseSubnet(entry); range.second >= 0)
        return QHostAddress(host).isInSubnet(range);
    static const QRegularExpression wildcard(R"(^\*?\.)");
    const QUrl listed("//" + QString(entry).remove(wildcard));
    return entry == "*" ||
           (!listed.host().isEmpty() && listed.port(port) == port && ('.' + host).endsWith('.' + listed.host()));
}

} // namespace

QUrl proxyFor(const QUrl& url, const QProcessEnvironment& environment)
{
    const QString proxy = eitherCase(environment, url.scheme() + "_proxy");
    const QString host = url.host().endsWith('.') ? url.host().chopped(1) : url.host();
    const int port = url.port(url.scheme() == "https" ? 443 : 80);
    static const QRegularExpression separator(R"([,\s]+)");
    const QStringList exempt = eitherCase(environment, "no_proxy").split(separator, Qt::SkipEmptyParts) << "localhost";
    if (proxy.isEmpty() || QHostAddress(host).isLoopback() ||
        std::ranges::any_of(exempt, [&](const QString& entry) { return isExempt(host, port, entry); }))
        return {};
    QUrl found(proxy.contains("://") ? proxy : "http://" + proxy);
    found.setPort(found.port(found.scheme() == "https" ? 443 : 80));
    return found;
}

QNetworkProxy networkProxyFor(const QUrl& url)
{
    const QUrl proxy = proxyFor(url);
    if (proxy.isEmpty())
        return QNetworkProxy::NoProxy;
    return {proxy.scheme().startsWith("socks5") ? QNetworkProxy::Socks5Proxy : QNetworkProxy::HttpProxy, proxy.host(),
            quint16(proxy.port()), proxy.userName(), proxy.password()};
}

} // namespace forebay
