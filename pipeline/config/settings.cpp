#include "config/settings.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/format.h"
#include "base/json.h"

#include <QDir>
#include <QRegularExpression>

#include <toml++/toml.h>

#include <sstream>

namespace forebay {
namespace {

const SettingDeclaration* findDeclaration(const QString& name)
{
    const auto found = std::ranges::find(settingDeclarations(), name, &SettingDeclaration::name);
    return found == settingDeclarations().end() ? nullptr : &*found;
}

QStringList splitValues(const SettingDeclaration& declaration, const QStringList& values)
{
    static const QRegularExpression commas(R"([,\s]+)");
    static const QRegularExpression beforeNextKey(R"(\s*[,;\n]\s*(?=[a-z][a-z0-9_]*(\.[a-z0-9_]+)+=|(acks|debug)=))");
    if (!declaration.isRepeatable())
        return {values.last().trimmed()};
    QStringList split;
    for (const QString& value : values)
        split += value.split(declaration.form == SettingDeclaration::Form::List ? commas : beforeNextKey,
                             Qt::SkipEmptyParts);
    return split;
}

QString tomlText(const toml::node& node)
{
    if (const auto* text = node.as_string())
        return QString::fromStdString(text->get());
    std::ostringstream json;
    json << toml::json_formatter(node);
    return QString::fromStdString(json.str());
}

// A table's dotted keys arrive nested: security.protocol = "ssl" is the table `security` with the key `protocol`.
void appendOptions(const toml::table& table, const QString& prefix, QStringList& options)
{
    for (const auto& [key, node] : table) {
        const QString name = prefix + QString::fromStdString(std::string(key.str()));
        if (const auto* inner = node.as_table())
            appendOptions(*inner, name + '.', options);
        else
            options += name + '=' + tomlText(node);
    }
}

QStringList tomlValues(const SettingDeclaration& declaration, const toml::node& node)
{
    QStringList values;
    if (const auto* array = node.as_array()) {
        for (const toml::node& element : *array)
            values += tomlText(element);
        return declaration.isRepeatable() ? values : QStringList{values.join(',')};
    }
    if (node.is_table() && declaration.form == SettingDeclaration::Form::Options) {
        appendOptions(*node.as_table(), {}, values);
        return values;
    }
    return {tomlText(node)};
}

SettingValues readSettingsFile(const QString& path)
{
    if (!QFile::exists(path))
        return {};
    toml::table table;
    try {
        table = toml::parse(readTextFile(path).toStdString());
    } catch (const toml::parse_error& error) {
        throw Failure::usage(
            QString("%1, line %2, is not TOML: %3. Text values need straight quotes, as in topic = \"plans\".")
                .arg(path, QString::number(error.source().begin.line),
                     escapeControls(QString::fromStdString(std::string(error.description())))));
    }
    SettingValues values;
    for (const auto& [key, node] : table) {
        const QString name = QString::fromStdString(std::string(key.str()));
        const SettingDeclaration* declaration = findDeclaration(name);
        if (!declaration || name == "config_dir")
            throw Failure::usage(
                QString("%1, line %2: \"%3\" is not a setting that this file can hold. `forebay --help "
                        "settings` lists them.")
                    .arg(path, QString::number(key.source().begin.line), escapeControls(name)));
        values[name] = tomlValues(*declaration, node);
    }
    return values;
}

QString withXdgDirectories(QString value, const QProcessEnvironment& environment)
{
    const QString home = environment.value("HOME", QDir::homePath());
    for (const auto& [name, fallback] :
         {std::pair{"XDG_CONFIG_HOME", "/.config"}, {"XDG_DATA_HOME", "/.local/share"}}) {
        const QString directory = environment.value(name);
        value.replace(QString('$') + name, directory.startsWith('/') ? directory : home + fallback);
    }
    return value;
}

struct Sources
{
    const SettingValues& flags;
    const QProcessEnvironment& environment;
    SettingValues file;

    // The values, and where they came from.
    std::pair<QStringList, QString> lookUp(const SettingDeclaration& declaration) const
    {
        if (const QStringList values = flags.value(declaration.name); !values.isEmpty()) {
            if (declaration.isSecret && std::ranges::any_of(splitValues(declaration, values), declaration.isSecret))
                throw Failure::usage(QString("--%1 holds a secret, and every user of this machine can read a command "
                                             "line. Set %2, or %3 in forebay.toml.")
                                         .arg(declaration.flag(), declaration.variable(), declaration.name));
            return {values, "--" + declaration.flag()};
        }
        QStringList variables = {declaration.variable()};
        if (declaration.alsoFlyquery)
            variables += "FLYQUERY_" + declaration.name.toUpper();
        for (const QString& variable : variables) {
            if (const QString value = environment.value(variable);
                !value.isEmpty() ||
                (declaration.form == SettingDeclaration::Form::Optional && environment.contains(variable)))
                return {{value}, variable};
        }
        if (file.contains(declaration.name))
            return {file[declaration.name], "forebay.toml"};
        return {{withXdgDirectories(declaration.defaultValue, environment)}, "its default"};
    }

    void apply(const SettingDeclaration& declaration, Settings& settings) const
    {
        // Options add up across sources, so that a password in the file can go with a mechanism on the command line.
        if (declaration.form == SettingDeclaration::Form::Options) {
            applyValues(declaration, settings, file.value(declaration.name), "forebay.toml");
            applyValues(declaration, settings, {environment.value(declaration.variable())}, declaration.variable());
            if (!flags.contains(declaration.name))
                return;
        }
        const auto [values, source] = lookUp(declaration);
        applyValues(declaration, settings, values, source);
    }

    static void applyValues(const SettingDeclaration& declaration, Settings& settings, const QStringList& values,
                            const QString& source)
    {
        try {
            for (const QString& value : splitValues(declaration, values))
                declaration.apply(settings, value);
        } catch (const Failure& failure) {
            const QString why = failure.message();
            throw Failure::usage(
                QString("The setting %1 (from %2) %3")
                    .arg(declaration.name, source, why.startsWith("must") ? why + '.' : "is wrong: " + why));
        }
    }
};

void checkTogether(const Settings& settings)
{
    const auto require = [](bool holds, const char* message) {
        if (!holds)
            throw Failure::usage(message);
    };
    static const QRegularExpression token("^([!-~]{16,512})?$");
    require(!settings.dataDir.isEmpty(), "The setting data_dir must not be empty.");
    require(settings.tlsCert.isEmpty() == settings.tlsKey.isEmpty(),
            "The settings tls_cert and tls_key go together: set both.");
    require(settings.listenAddress.isLoopback() || !settings.tlsCert.isEmpty() || settings.behindTlsProxy,
            "The setting listen names an address that is not loopback, where tokens and plans would travel in the "
            "clear. Set tls_cert and tls_key, or behind_tls_proxy if a proxy in front does TLS.");
    require(settings.topic != settings.dlqTopic, "The settings topic and dlq_topic must differ.");
    require(!settings.callbackBackoff.empty(), "The setting callback_backoff_s needs at least one wait.");
    require(token.match(settings.operatorToken).hasMatch(),
            "The setting operator_token must be 16 to 512 printable ASCII characters, without spaces.");
}

} // namespace

Settings loadSettings(const SettingValues& flags, const QProcessEnvironment& environment)
{
    Settings settings;
    Sources sources{flags, environment, {}};
    sources.apply(*findDeclaration("config_dir"), settings);
    sources.file = readSettingsFile(settings.configDir + "/forebay.toml");
    for (const SettingDeclaration& declaration : settingDeclarations())
        sources.apply(declaration, settings);
    if (settings.keyFile.isEmpty())
        settings.keyFile = settings.configDir + "/key";
    checkTogether(settings);
    return settings;
}

QStringList unknownVariableWarnings(const QProcessEnvironment& environment)
{
    const QStringList ofClients = {"FOREBAY_URL", "FOREBAY_TOKEN", "FOREBAY_CA_FILE", "FOREBAY_CALLBACK_SECRET",
                                   "FOREBAY_CALLBACK_HEADERS"};
    QStringList warnings;
    for (const QString& variable : environment.keys()) {
        if (variable.startsWith("FOREBAY_") && !ofClients.contains(variable) &&
            std::ranges::find(settingDeclarations(), variable, &SettingDeclaration::variable) ==
                settingDeclarations().end())
            warnings += escapeControls(variable) + " is not a setting, and is ignored.";
    }
    return warnings;
}

} // namespace forebay
