#pragma once

#include "client/api_client.h"
#include "client/console_targets.h"

#include <QCommandLineParser>

class QCoreApplication;

namespace forebay::commands {

enum class Exit { Done = 0, Failed = 1, WrongUsage = 2, SomeRejected = 3 };

// Empty in a build without the console.
struct Console
{
    std::unique_ptr<QCoreApplication> (*makeApplication)(int& argc, char** argv) = nullptr;
    void (*run)(const client::ConsoleTargets& targets) = nullptr;
};

struct Option
{
    QString name;
    QString valueName; // empty for a switch
    QString help;
};

// One run of a command: its arguments, and what most commands need.
class Invocation
{
public:
    Invocation(const QCommandLineParser& parser, const std::vector<Option>& ownOptions, QStringList arguments,
               const Console& console)
        : m_parser(parser), m_ownOptions(ownOptions), m_arguments(std::move(arguments)), m_console(console)
    {
    }

    const QStringList& arguments() const { return m_arguments; }
    bool has(const QString& option) const { return m_parser.isSet(option); }
    QString value(const QString& option) const { return m_parser.value(option); }
    QStringList values(const QString& option) const { return m_parser.values(option); }
    // Throws a Failure unless it is a whole number, `least` or more.
    std::optional<qint64> number(const QString& option, qint64 least) const;
    // Of `options`, those that are set, under the API's names for them.
    client::Query query(const QStringList& options) const;
    // Throws a Failure if one of `options` is set, since it would have no effect.
    void refuse(const QStringList& options, const QString& beside) const;
    bool wantsJson() const { return has("json"); }

    const QProcessEnvironment& environment() const { return m_environment; }
    SettingValues settingFlags() const;
    Settings settings() const { return loadSettings(settingFlags(), m_environment); }
    client::Endpoint endpoint(const QString& url = {}) const;
    client::ApiClient& api();
    const Console& console() const { return m_console; }

    // Prints `result` for --json, and otherwise calls `inWords`.
    Exit show(const QJsonObject& result, const std::function<void()>& inWords) const;

private:
    const QCommandLineParser& m_parser;
    const std::vector<Option>& m_ownOptions; // these hide a setting of the same name
    const QStringList m_arguments;
    const Console& m_console;
    const QProcessEnvironment m_environment = QProcessEnvironment::systemEnvironment();
    std::unique_ptr<client::ApiClient> m_api;
};

struct Command
{
    QString name; // "dlq replay"; empty for the gateway itself
    // As in "FILE", "[ID...]": brackets make one optional, and dots repeat it.
    QString arguments;
    QString summary;
    // Throws a Failure to fail.
    Exit (*run)(Invocation&) = nullptr;
    std::vector<Option> options;
    bool isClient = true;
};

using Commands = std::vector<Command>;

Commands gatewayCommands();
Commands sendCommands();
Commands consumeCommands();
Commands statusCommands();
Commands deadLetterCommands();
Commands jobCommands();
Commands callbackCommands();
Commands schemaCommands();
Commands tokenCommands();
Commands drainCommands();
Commands damageCommands();
Commands doctorCommands();

// All of the above.
const Commands& allCommands();
// Its own, and those that its kind of command has.
std::vector<Option> optionsOf(const Command& command);

// Whether this run opens a window, which has to be known before Qt starts.
bool opensConsole(const QCommandLineParser& parser);

std::vector<Option> pageOptions();
std::vector<Option> joined(std::vector<Option> first, const std::vector<Option>& second);

} // namespace forebay::commands
