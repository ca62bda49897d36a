// The commands that run a pipeline or open the console.
#include "base/bytes.h"
#include "base/files.h"
#include "base/format.h"
#include "base/worker.h"
#include "commands/command.h"
#include "commands/stop_signals.h"
#include "commands/terminal.h"
#include "crypto/crypto.h"
#include "demo/demo.h"
#include "gateway/gateway.h"

#include <QCoreApplication>
#include <QSslCertificate>
#include <QSslKey>
#include <QTemporaryDir>

#include <csignal>
#include <malloc.h>
#include <sys/stat.h>

namespace forebay::commands {
namespace {

constexpr auto stopDeadline = 9s;

void prepareProcess(const Invocation& invocation, const Settings& settings)
{
    ::umask(S_IRWXG | S_IRWXO);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN); // a limit on file sizes is a full disk, not a reason to die
    log::configure(settings.logFormat, settings.gatewayId);
    for (const QString& warning : unknownVariableWarnings(invocation.environment()))
        log::warning("unknown_variable", {{"message", warning}});
    // Bodies and chunks come and go by the thousand. Left to itself, glibc would map and unmap each one.
    constexpr int mebibyte = 1024 * 1024;
    ::mallopt(M_MMAP_THRESHOLD, 4 * mebibyte);
    ::mallopt(M_TRIM_THRESHOLD, 16 * mebibyte);
    ::mallopt(M_ARENA_MAX, 4);
}

// Of the user's own settings only the flags count, so that a demo cannot reach a real cluster by accident.
Settings demoSettings(const Invocation& invocation, const QTemporaryDir& directory)
{
    if (!directory.isValid())
        throw Failure::storage("Cannot make a directory for the demo: " + directory.errorString());
    SettingValues flags = demo::settingFlags();
    flags.insert(invocation.settingFlags());
    flags.insert({{"config_dir", {directory.filePath("config")}}, {"data_dir", {directory.filePath("data")}}});
    return loadSettings(flags, {});
}

// Its certificate need not name this address, nor come from an authority that curl knows, so its key is pinned.
QString curlTrust(const Settings& settings)
{
    if (settings.tlsCert.isEmpty())
        return {};
    const QByteArray key = QSslCertificate(readFile(settings.tlsCert)).publicKey().toDer();
    return "--insecure --pinnedpubkey sha256//" + QString::fromLatin1(sha256(view(key)).toBase64()) + ' ';
}

void greet(const Invocation& invocation, const Gateway& gateway, const Settings& settings)
{
    const QString url = gateway.address().url;
    invocation.show(
        QJsonObject{{"url", url}, {"data_dir", settings.dataDir}, {"token_file", settings.tokenFile()}}, [&] {
            print("Forebay is listening on " + url + ", and delivers to " +
                  (settings.usesKafka() ? "Kafka at " + settings.kafkaBrokers : "its embedded broker") + ".");
            if (invocation.has("demo")) {
                print("This demo's data goes when it stops. To reach it with commands:\n\nexport FOREBAY_URL=" + url +
                      "\nexport FOREBAY_TOKEN=\"$(cat " + shellQuoted(settings.tokenFile()) + ")\"\n");
            } else if (gateway.isFirstStart()) {
                const QString token = settings.operatorToken.isEmpty()
                                          ? "$(cat " + shellQuoted(settings.tokenFile()) + ')'
                                          : "$FOREBAY_OPERATOR_TOKEN";
                print("Its key is " + settings.keyFile +
                      ": back it up, for the data cannot be read without it. Send a first plan:\n\ncurl " +
                      curlTrust(settings) + url + "/api/v1/plans -H \"Authorization: Bearer " + token + "\" -d '" +
                      R"({"query_hash":"0123456789abcdef","execution_timestamp":")" + formatTime(wallClock()) +
                      R"(","plan_version":"v1","raw_explain_output":{"Plan":{"Node Type":"Result"}}}')" + '\n');
            }
        });
    std::ignore = std::fflush(stdout);
}

Exit runPipeline(Invocation& invocation, bool withConsole)
{
    const StopSignals stopSignals;
    std::optional<QTemporaryDir> demoDirectory;
    const Settings settings =
        invocation.has("demo") ? demoSettings(invocation, demoDirectory.emplace()) : invocation.settings();
    if (withConsole && DataDirectoryLock::isHeld(settings.dataDir)) {
        std::optional<GatewayAddress> running;
        pollUntil(5s, [&] { return (running = DataDirectoryLock::runningGateway(settings.dataDir)).has_value(); });
        invocation.console().run(
            {client::ConsoleTargets::Mode::Attached, {invocation.endpoint(running.value_or(GatewayAddress()).url)}});
        return Exit::Done;
    }

    if (withConsole && client::serviceHoldsPort(settings)) {
        invocation.console().run({client::ConsoleTargets::Mode::Attached, {invocation.endpoint({})}});
        return Exit::Done;
    }

    prepareProcess(invocation, settings);
    const Gateway gateway(settings, invocation.environment());
    const client::Endpoint own{.url = gateway.address().url,
                               .token = gateway.firstToken(),
                               .pinnedCertificateFile = gateway.address().certificateFile};
    greet(invocation, gateway, settings);
    const std::unique_ptr<demo::Demo> traffic = demoDirectory ? std::make_unique<demo::Demo>(own, settings) : nullptr;
    if (withConsole)
        invocation.console().run({client::ConsoleTargets::Mode::Embedded, {own}, traffic != nullptr});
    else
        QCoreApplication::exec();
    exitAtTheLatestIn(stopDeadline);
    return Exit::Done;
}

Exit connectConsole(Invocation& invocation)
{
    invocation.refuse({"serve", "demo"},
                      invocation.has("connect")
                          ? "--connect, which opens only a console"
                          : "--url, which opens only a console; a gateway's own address is --listen");
    client::ConsoleTargets targets;
    for (const QString& url : invocation.arguments().isEmpty() ? QStringList{QString()} : invocation.arguments())
        targets.endpoints.push_back(invocation.endpoint(url));
    const StopSignals stopSignals;
    invocation.console().run(targets);
    return Exit::Done;
}

Exit runGateway(Invocation& invocation)
{
    if (invocation.has("version"))
        return invocation.show(QJsonObject{{"version", FOREBAY_VERSION}}, [] { print("forebay " FOREBAY_VERSION); });
    if (invocation.has("connect") || invocation.has("url"))
        return connectConsole(invocation);
    return runPipeline(invocation, !invocation.has("serve"));
}

Exit runCallbackWorker(Invocation& invocation)
{
    const StopSignals stopSignals;
    const Settings settings = invocation.settings();
    prepareProcess(invocation, settings);
    const CallbackWorker worker(settings, invocation.environment());
    QCoreApplication::exec();
    exitAtTheLatestIn(stopDeadline);
    return Exit::Done;
}

} // namespace

bool opensConsole(const OptionValues& options)
{
    return !options.contains("serve") && !options.contains("version");
}

Commands gatewayCommands()
{
    const Option demo = {"demo", "", "Use throwaway directories, and send sample traffic and jobs"};
    return {
        {"",
         "[URL...]",
         "Opens the console, with the pipeline embedded, or attached to the server that holds the data directory",
         runGateway,
         {{"serve", "", "Run the pipeline without a console"},
          {"connect", "", "Open only a console, on the gateways at the URLs"},
          demo,
          {"version", "", "Print the version"}}},
        {"worker all",
         "",
         "The same as --serve",
         [](Invocation& invocation) { return runPipeline(invocation, false); },
         {demo},
         false},
        {"worker callback",
         "",
         "Only sends callbacks, from a PostgreSQL store; any number may run",
         runCallbackWorker,
         {},
         false},
    };
}

} // namespace forebay::commands
