#pragma once

#include "client/api_client.h"
#include "client/console_targets.h"
#include "client/routes.h"
#include "protocol/codec.h"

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

// The options that were given, by name. A switch has one value for each time.
using OptionValues = QMap<QString, QStringList>;

// One run of a command: its arguments, and what most commands need.
class Invocation
{
public:
    Invocation(OptionValues options, const std::vector<Option>& ownOptions, QStringList arguments,
               const Console& console)
        : m_options(std::move(options)), m_ownOptions(ownOptions), m_arguments(std::move(arguments)), m_console(console)
    {
    }

    const QStringList& arguments() const { return m_arguments; }
    bool has(const QString& option) const { return m_options.contains(option); }
    // The last that was given.
    QString value(const QString& option) const { return has(option) ? values(option).constLast() : QString(); }
    QStringList values(const QString& option) const { return m_options.value(option); }

    // The value as the API reads a T, if the option is given. Throws a Failure if it is not one.
    template <typename T = QString>
    std::optional<T> option(const QString& name) const
    {
        if (!has(name))
            return std::nullopt;
        T read{};
        const QByteArray flag = "--" + name.toLatin1();
        protocol::JsonReader(protocol::JsonReader::Source::Query).read(value(name), QLatin1String(flag), read);
        return read;
    }

    // An RFC 3339 time, or an age such as 2h.
    std::optional<Timestamp> time(const QString& name) const;
    // Such as 90s or 2h. Throws a Failure if it is none.
    std::optional<std::chrono::seconds> duration(const QString& name) const;

    // For a list, where an empty value means any.
    template <typename T>
    std::optional<T> filter(const QString& name) const
    {
        return value(name).isEmpty() ? std::nullopt : option<T>(name);
    }

    // From pageOptions().
    protocol::PageQuery page() const
    {
        return {filter<protocol::Bounded<1>>("limit"), filter<protocol::Bounded<0>>("offset")};
    }
    // Throws a Failure if one of `options` is set, since it would have no effect.
    void refuse(const QStringList& options, const QString& beside) const;
    bool wantsJson() const { return has("json"); }

    const QProcessEnvironment& environment() const { return m_environment; }
    SettingValues settingFlags() const;
    Settings settings() const { return loadSettings(settingFlags(), m_environment); }
    client::Endpoint endpoint(const QString& url = {}) const;
    client::ApiClient& api();
    const Console& console() const { return m_console; }

    // These print the result for --json, and otherwise call `inWords`. A reply is printed as the gateway gave it.
    Exit show(const client::RawReply& reply, const std::function<void()>& inWords) const
    {
        return showJson(reply.body, inWords);
    }
    Exit show(const QJsonObject& result, const std::function<void()>& inWords) const;
    template <protocol::Message T>
    Exit show(const T& result, const std::function<void()>& inWords) const
    {
        return showJson(protocol::encode(result), inWords);
    }

private:
    Exit showJson(const QByteArray& json, const std::function<void()>& inWords) const;

    const OptionValues m_options;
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
Commands findCommands();
Commands statusCommands();
Commands deadLetterCommands();
Commands jobCommands();
Commands callbackCommands();
Commands sourceCommands();
Commands incidentCommands();
Commands schemaCommands();
Commands tokenCommands();
Commands drainCommands();
Commands damageCommands();
Commands embeddedCommands();
Commands doctorCommands();

// All of the above.
const Commands& allCommands();
// Its own, and those that its kind of command has.
std::vector<Option> optionsOf(const Command& command);

// Whether this run opens a window, which has to be known before Qt starts.
bool opensConsole(const OptionValues& options);

std::vector<Option> pageOptions();
std::vector<Option> joined(std::vector<Option> first, const std::vector<Option>& second);

} // namespace forebay::commands
