#include "commands/command.h"

#include "base/json.h"
#include "client/typed_values.h"
#include "commands/terminal.h"
#include "crypto/ids.h"

namespace forebay::commands {

SettingValues Invocation::settingFlags() const
{
    SettingValues flags;
    for (const SettingDeclaration& declaration : settingDeclarations()) {
        if (has(declaration.flag()) &&
            std::ranges::find(m_ownOptions, declaration.flag(), &Option::name) == m_ownOptions.end())
            flags[declaration.name] = values(declaration.flag());
    }
    return flags;
}

std::optional<Timestamp> Invocation::time(const QString& name) const
{
    // A bare number is more likely a year or a Unix time.
    const std::optional<std::chrono::seconds> age = client::parseDuration(value(name));
    return age && !value(name).back().isDigit() ? std::optional(wallClock() - *age) : option<Timestamp>(name);
}

std::optional<std::chrono::seconds> Invocation::duration(const QString& name) const
{
    const std::optional<std::chrono::seconds> parsed = client::parseDuration(value(name));
    if (has(name) && !parsed)
        throw Failure::usage("--" + name + " must be a time such as 90s, 30m, 2h or 7d.");
    return parsed;
}

void Invocation::refuse(const QStringList& options, const QString& beside) const
{
    for (const QString& option : options) {
        if (has(option))
            throw Failure::usage("--" + option + " does not go with " + beside + ".");
    }
}

client::Endpoint Invocation::endpoint(const QString& url) const
{
    client::Endpoint found = client::locateGateway(
        {url.isEmpty() ? value("url") : url, value("ca-file")}, [this] { return settings(); }, m_environment);
    if (has("tenant"))
        found.tenant = requireSlug("--tenant", value("tenant"));
    return found;
}

client::ApiClient& Invocation::api()
{
    if (!m_api)
        m_api = std::make_unique<client::ApiClient>(endpoint());
    return *m_api;
}

Exit Invocation::show(const QJsonObject& result, const std::function<void()>& inWords) const
{
    return showJson(toJsonText(result), inWords);
}

Exit Invocation::showJson(const QByteArray& json, const std::function<void()>& inWords) const
{
    if (wantsJson())
        printBytes(json.trimmed() + '\n');
    else
        inWords();
    return Exit::Done;
}

const Commands& allCommands()
{
    static const Commands all = [] {
        Commands commands;
        for (const Commands& group : {gatewayCommands(), sendCommands(), consumeCommands(), findCommands(),
                                      statusCommands(), deadLetterCommands(), jobCommands(), callbackCommands(),
                                      sourceCommands(), incidentCommands(), schemaCommands(), tokenCommands(),
                                      drainCommands(), damageCommands(), embeddedCommands(), doctorCommands()})
            commands.insert(commands.end(), group.begin(), group.end());
        return commands;
    }();
    return all;
}

std::vector<Option> optionsOf(const Command& command)
{
    std::vector<Option> options = command.options;
    if (command.isClient)
        options = joined(options, {{"url", "URL",
                                    "The gateway; by default FOREBAY_URL, the one on this machine's data directory, or "
                                    "the installed service"},
                                   {"ca-file", "FILE", "The CA certificate that signed the gateway's"},
                                   {"tenant", "TENANT", "Work with this tenant only"}});
    return joined(options, {{"json", "", "Print the result as JSON"}, {"help", "", "Print this"}});
}

std::vector<Option> pageOptions()
{
    return {{"limit", "N", "How many to list, at most 200"}, {"offset", "N", "How many to skip"}};
}

std::vector<Option> joined(std::vector<Option> first, const std::vector<Option>& second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

} // namespace forebay::commands
