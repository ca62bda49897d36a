#include "commands/help.h"

#include "commands/terminal.h"

namespace forebay::commands {
namespace {

constexpr const char* tagline = "durable gateway from EXPLAIN capture agents to Kafka";
constexpr const char* exitStatuses =
    "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some records were rejected.";
constexpr const char* aboutSettings =
    "Each setting works as --some-name, FOREBAY_SOME_NAME and some_name in forebay.toml, in that order of precedence.";

QString usageOf(const Command& command)
{
    return ("forebay " + command.name + ' ' + command.arguments).simplified();
}

QString flagOf(const Option& option)
{
    return ("--" + option.name + ' ' + option.valueName).trimmed();
}

QString notesOn(const SettingDeclaration& setting)
{
    QString notes = setting.help + '.';
    if (setting.isRepeatable())
        notes += " Takes several values.";
    if (setting.isSecret)
        notes += setting.hasFlag() ? " A value with a secret has no flag." : " Has no flag.";
    return setting.alsoFlyquery ? notes + " Also read as FLYQUERY_" + setting.name.toUpper() + '.' : notes;
}

void printCommand(const Command& command)
{
    print("Usage: " + usageOf(command) + " [OPTION...]\n\n" + command.summary + ".\n");
    QList<std::pair<QString, QString>> lines;
    for (const Option& option : optionsOf(command))
        lines.emplace_back("  " + flagOf(option), option.help);
    printFields(lines);
}

void printCommands(const QString& firstWord)
{
    QList<std::pair<QString, QString>> lines;
    for (const Command& command : allCommands()) {
        if (!command.name.isEmpty() && (firstWord.isEmpty() || command.name.startsWith(firstWord + ' ')))
            lines.emplace_back("  " + usageOf(command), command.summary);
    }
    if (lines.isEmpty())
        throw Failure::usage("There is no command named " + firstWord + ".");
    print("Commands:");
    printFields(lines);
    print(
        QString("\n`forebay COMMAND --help` lists a command's options, and `forebay --help settings` the settings.\n") +
        exitStatuses);
}

void printSettings()
{
    print(QString(aboutSettings) + '\n');
    for (const SettingDeclaration& setting : settingDeclarations())
        print(setting.name + (setting.defaultValue.isEmpty() ? "" : " = " + setting.defaultValue) + "\n    " +
              notesOn(setting));
}

void printSettingsMarkdown()
{
    print("| Name | Default | Meaning |\n|---|---|---|");
    for (const SettingDeclaration& setting : settingDeclarations())
        print("| `" + setting.name + "` | " +
              (setting.defaultValue.isEmpty() ? "none" : '`' + setting.defaultValue + '`') + " | " + notesOn(setting) +
              " |");
}

void printManPage()
{
    const auto roff = [](QString text) { return "\\&" + text.replace('\\', "\\e").replace('-', "\\-").remove('`'); };
    print(QString(".TH FOREBAY 1 \"\" \"Forebay " FOREBAY_VERSION "\"\n.SH NAME\nforebay \\- ") + tagline +
          "\n.SH SYNOPSIS\n.B forebay\n[COMMAND] [OPTION...]\n.SH COMMANDS");
    for (const Command& command : allCommands()) {
        print(".SS " + roff(usageOf(command)) + '\n' + roff(command.summary) + '.');
        for (const Option& option : optionsOf(command))
            print(".TP\n.B " + roff(flagOf(option)) + '\n' + roff(option.help));
    }
    print(".SH SETTINGS\n" + roff(aboutSettings));
    for (const SettingDeclaration& setting : settingDeclarations())
        print(".TP\n.B " + roff(setting.name + (setting.defaultValue.isEmpty() ? "" : " = " + setting.defaultValue)) +
              '\n' + roff(notesOn(setting)));
    print(".SH EXIT STATUS\n" + roff(exitStatuses) + "\n.SH SEE ALSO\nThe manual, in /usr/share/forebay/docs.");
}

void printBashCompletion()
{
    QMap<QString, QStringList> words; // by the command so far
    for (const Command& command : allCommands()) {
        for (const Option& option : optionsOf(command))
            words[command.name] += "--" + option.name;
        words[""] += command.name.section(' ', 0, 0);
        words[command.name.section(' ', 0, 0)] += command.name.section(' ', 1, 1);
    }
    for (const SettingDeclaration& setting : settingDeclarations())
        words[""] += setting.hasFlag() ? "--" + setting.flag() : QString();
    print("_forebay() {\n    local words\n    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in");
    for (auto entry = words.end(); entry != words.begin();) { // backwards, so that "dlq list" is tried before "dlq"
        (--entry)->removeDuplicates();
        print(QString("        %1*) words='%2' ;;")
                  .arg(entry.key().isEmpty() ? QString() : '"' + entry.key() + " \"", entry->join(' ').simplified()));
    }
    print("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"${COMP_WORDS[COMP_CWORD]}\")\n}\ncomplete "
          "-o default -F _forebay forebay");
}

} // namespace

void printHelp(const QString& topic)
{
    static const QMap<QString, void (*)()> pages = {{"settings", printSettings},
                                                    {"settings-markdown", printSettingsMarkdown},
                                                    {"man", printManPage},
                                                    {"bash-completion", printBashCompletion}};
    const auto command = std::ranges::find(allCommands(), topic, &Command::name);
    if (pages.contains(topic)) {
        pages[topic]();
        return;
    }
    if (topic.isEmpty())
        print(QString("Forebay " FOREBAY_VERSION ", a ") + tagline + ".\n");
    if (command != allCommands().end())
        printCommand(*command);
    if (topic.isEmpty())
        print();
    if (topic.isEmpty() || command == allCommands().end())
        printCommands(topic);
}

} // namespace forebay::commands
