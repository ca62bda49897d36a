#include "commands/command_line.h"

#include "arguments/arguments.h"
#include "commands/help.h"
#include "commands/terminal.h"

#include <QCoreApplication>

#include <clocale>
#include <langinfo.h>
#include <span>

namespace forebay::commands {
namespace {

// A command line, with its words as Qt's strings.
struct CommandLine
{
    QStringList commandWords;
    OptionValues options;
    QStringList arguments;
};

QStringList textsOf(const std::vector<std::string>& words)
{
    QStringList texts;
    for (const std::string& word : words)
        texts += QString::fromStdString(word);
    return texts;
}

arguments::Grammar grammar()
{
    using arguments::Arity;
    arguments::Grammar all{.commands = {{"help"}}};
    for (const Command& command : allCommands()) {
        std::vector<std::string>& words = all.commands.emplace_back();
        for (const QString& word : command.name.split(' ', Qt::SkipEmptyParts))
            words.push_back(word.toStdString());
        for (const Option& option : optionsOf(command))
            all.options[option.name.toStdString()] = option.valueName.isEmpty() ? Arity::Switch : Arity::OneValue;
    }
    // Also the settings that have no flag, so that loadSettings() can say why not.
    for (const SettingDeclaration& setting : settingDeclarations())
        all.options[setting.flag().toStdString()] =
            setting.form == SettingDeclaration::Form::Switch ? Arity::OptionalValue : Arity::OneValue;
    return all;
}

CommandLine parseCommandLine(int argc, char** argv)
{
    const arguments::Parsed parsed = arguments::parse(grammar(), std::span(argv, size_t(argc)).subspan(1));
    if (!parsed.error.empty())
        throw Failure::usage(QString::fromStdString(parsed.error) +
                             " `forebay --help` lists the commands, and `forebay --help settings` the settings.");
    CommandLine line{.commandWords = textsOf(parsed.command), .arguments = textsOf(parsed.arguments)};
    for (const auto& [name, values] : parsed.options)
        line.options[QString::fromStdString(name)] = textsOf(values);
    return line;
}

const Command* findCommand(const QStringList& words)
{
    const auto found = std::ranges::find(allCommands(), words.join(' '), &Command::name);
    return found == allCommands().end() ? nullptr : &*found;
}

// Nothing unless the line asks for help.
std::optional<QString> helpTopicOf(const CommandLine& line)
{
    QStringList words = line.commandWords + (line.options.contains("connect") ? QStringList() : line.arguments);
    if (words.value(0) == "help")
        words.removeFirst();
    else if (!line.options.contains("help"))
        return std::nullopt;
    return words.mid(0, findCommand(words.mid(0, 2)) ? 2 : 1).join(' ');
}

const Command& commandOf(const CommandLine& line)
{
    if (line.commandWords.isEmpty() && !line.arguments.isEmpty() && !line.options.contains("connect"))
        throw Failure::usage("There is no command named " + line.arguments[0] + ". `forebay --help` lists them.");
    if (const Command* command = findCommand(line.commandWords))
        return *command;
    const QString& group = line.commandWords[0];
    QStringList choices;
    for (const Command& command : allCommands()) {
        if (command.name.startsWith(group + ' '))
            choices += command.name.section(' ', 1);
    }
    throw Failure::usage("`forebay " + group + "` needs a subcommand: " + choices.join(", ") + ".");
}

void checkOptions(const Command& command, OptionValues given)
{
    for (const Option& option : optionsOf(command))
        given.remove(option.name);
    for (const SettingDeclaration& setting : settingDeclarations())
        given.remove(setting.flag());
    if (!given.isEmpty())
        throw Failure::usage("Unknown option '" + given.firstKey() + "'. `" + ("forebay " + command.name).trimmed() +
                             " --help` lists the options.");
}

void checkArgumentCount(const Command& command, qsizetype given)
{
    const QStringList names = command.arguments.split(' ', Qt::SkipEmptyParts);
    const auto needed = std::ranges::count_if(names, [](const QString& name) { return !name.startsWith('['); });
    if (given < needed || (given > names.size() && !command.arguments.contains("...")))
        throw Failure::usage(("Usage: forebay " + command.name + ' ' + command.arguments).simplified() +
                             " [OPTION...]");
}

// Qt does the same in another locale, as under cron or in a container, but with four lines on standard error.
void useUtf8Locale()
{
    if (!std::setlocale(LC_ALL, "") || std::string_view(::nl_langinfo(CODESET)) != "UTF-8")
        qputenv("LC_ALL", "C.UTF-8");
}

std::unique_ptr<QCoreApplication> consoleApplication(int& argc, char** argv, const Console& console)
{
    if (!console.run)
        throw Failure::cannotStart("This build of Forebay has no console. Run `forebay --serve`.");
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
        qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        throw Failure::cannotStart(
            "There is no display to open the console on. To run the gateway without one: forebay --serve");
    return console.makeApplication(argc, argv);
}

Exit dispatch(int argc, char** argv, const Console& console)
{
    const CommandLine line = parseCommandLine(argc, argv);
    if (const std::optional<QString> topic = helpTopicOf(line)) {
        printHelp(*topic);
        return Exit::Done;
    }
    const Command& command = commandOf(line);
    checkOptions(command, line.options);
    checkArgumentCount(command, line.arguments.size());

    useUtf8Locale();
    // Qt is shown no arguments, or it would take some for its own.
    static int onlyTheName = 1;
    const bool windowed = command.name.isEmpty() && opensConsole(line.options);
    if (!windowed)
        qputenv("QT_NO_GLIB", "1"); // GLib's loop costs more for each wake-up, and only desktop themes need it
    const auto application = windowed ? consoleApplication(onlyTheName, argv, console)
                                      : std::make_unique<QCoreApplication>(onlyTheName, argv);
    Invocation invocation(line.options, command.options, line.arguments, console);
    return command.run(invocation);
}

} // namespace

Exit run(int argc, char** argv, const Console& console)
{

    try {
        const Exit exit = dispatch(argc, argv, console);
        flushOutput();
        return exit;
    } catch (const Failure& failure) {
        tell("forebay: " + failure.message());
        return failure.code() == FailureCode::Usage || failure.code() == FailureCode::InvalidRequest ? Exit::WrongUsage
                                                                                                     : Exit::Failed;
    }
}

} // namespace forebay::commands
