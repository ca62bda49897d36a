#include "client/endpoint.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/format.h"
#include "config/data_directory.h"

#include <QFileInfo>
#include <QTcpServer>

namespace forebay::client {
namespace {

constexpr const char* serviceConfigDir = "/etc/forebay";

std::optional<Settings> serviceSettings()
{
    if (!QFileInfo(QString(serviceConfigDir) + "/token").isReadable())
        return std::nullopt;
    try {
        return loadSettings({{"config_dir", {serviceConfigDir}}}, {});
    } catch (const Failure&) { // the service says so when it starts, and other gateways must stay in reach
        return std::nullopt;
    }
}

QUrl parseUrl(const QString& text)
{
    QUrl url =
        QUrl(text.contains("://") ? text : "https://" + text, QUrl::StrictMode).adjusted(QUrl::StripTrailingSlash);
    // Without a scheme, a token goes in the clear only to this machine.
    if (!text.contains("://") && (url.host() == "localhost" || QHostAddress(url.host()).isLoopback()))
        url.setScheme("http");
    if (!url.isValid() || url.host().isEmpty() || (url.scheme() != "http" && url.scheme() != "https"))
        throw Failure::usage(escapeControls(text) + " is not a gateway's URL, such as https://forebay.example:7480.");
    if (url.path() == "/")
        url.setPath({});
    return url;
}

Failure noGateway(const Settings& settings)
{
    const bool serviceIsClosed = QFileInfo::exists(serviceConfigDir) && !QFileInfo(serviceConfigDir).isReadable();
    return {Status::Unreachable, FailureCode::NoGateway,
            "No gateway is running on " + settings.dataDir +
                ". Start one with `forebay --serve`, or name one with --url." +
                (serviceIsClosed ? " To use the installed service, join the group forebay." : "")};
}

} // namespace

bool serviceHoldsPort(const Settings& settings)
{
    const std::optional<Settings> service = serviceSettings();
    return service && service->listenPort == settings.listenPort && !DataDirectoryLock::isHeld(settings.dataDir) &&
           !QTcpServer().listen(service->listenAddress, service->listenPort);
}

Endpoint locateGateway(const EndpointOptions& options, const std::function<Settings()>& localSettings,
                       const QProcessEnvironment& environment)
{
    Endpoint endpoint{.token = environment.value("FOREBAY_TOKEN").trimmed(),
                      .caFile = options.caFile.isEmpty() ? environment.value("FOREBAY_CA_FILE") : options.caFile};
    const QString url = options.url.isEmpty() ? environment.value("FOREBAY_URL") : options.url;
    Settings settings;
    try {
        settings = localSettings();
    } catch (const Failure&) {
        if (url.isEmpty() || endpoint.token.isEmpty())
            throw;
        // With both given, this machine's settings could only have named a certificate to pin.
        endpoint.url = parseUrl(url);
        return endpoint;
    }
    std::vector<GatewayAddress> local;
    if (const std::optional<GatewayAddress> running = DataDirectoryLock::runningGateway(settings.dataDir))
        local.push_back(*running);
    std::vector<Settings> configs = {settings};
    if (const std::optional<Settings> service = serviceSettings()) {
        local.push_back(GatewayAddress::of(*service, service->listenPort));
        configs.push_back(*service);
    }
    for (const Settings& config : configs) {
        if (!config.operatorToken.isEmpty())
            endpoint.foundTokens += config.operatorToken;
        if (QFileInfo(config.tokenFile()).isReadable())
            endpoint.foundTokens += readTextFile(config.tokenFile()).trimmed();
    }

    if (url.isEmpty() && local.empty())
        throw noGateway(settings);
    endpoint.url = parseUrl(url.isEmpty() ? local.front().url : url);
    for (const GatewayAddress& address : local) {
        if (QUrl(address.url) == endpoint.url)
            endpoint.pinnedCertificateFile = address.certificateFile;
    }
    return endpoint;
}

} // namespace forebay::client
