#include "commands/command_line.h"

#include "commands/help.h"
#include "commands/terminal.h"

#include <QCoreApplication>
#include <QSet>

#include <clocale>
#include <langinfo.h>
#include <span>

namespace forebay::commands {
namespace {

void addOptions(QCommandLineParser& parser, const std::vector<Option>& options, QSet<QString>& added)
{
    for (const Option& option : options) {
        if (!added.contains(option.name))
            parser.addOption(
                {option.name == "help" ? QStringList{"h", "help"} : QStringList{option.name}, {}, option.valueName});
        added += option.name;
    }
}

std::vector<Option> settingOptions()
{
    std::vector<Option> options;
    // Also those that have no flag, so that loadSettings() can say why not.
    for (const SettingDeclaration& declaration : settingDeclarations())
        options.push_back({declaration.flag(), "VALUE", {}});
    return options;
}

// A switch among the settings takes a value like any other, but may go without.
QStringList argumentsOf(int argc, char** argv)
{
    QStringList arguments;
    for (const char* argument : std::span(argv, size_t(argc)))
        arguments += QString::fromUtf8(argument);
    for (const SettingDeclaration& declaration : settingDeclarations()) {
        const qsizetype at =
            declaration.form == SettingDeclaration::Form::Switch ? arguments.indexOf("--" + declaration.flag()) : -1;
        if (at > 0 && arguments.value(at + 1) != "true" && arguments.value(at + 1) != "false")
            arguments[at] += "=true";
    }
    return arguments;
}

// Options may come before the command's name, and only the parser knows which of them take a value.
QStringList wordsIn(const QStringList& arguments)
{
    QCommandLineParser lenient;
    QSet<QString> added;
    for (const Command& command : allCommands())
        addOptions(lenient, optionsOf(command), added);
    addOptions(lenient, settingOptions(), added);
    // What follows an unknown option may be its value, and so is no command's name.
    if (!lenient.parse(arguments) && !lenient.unknownOptionNames().isEmpty())
        throw Failure::usage(lenient.errorText() +
                             " `forebay --help` lists the commands, and `forebay --help settings` the settings.");
    const QStringList words = lenient.isSet("connect") ? QStringList() : lenient.positionalArguments();
    return lenient.isSet("help") && words.value(0) != "help" ? QStringList{"help"} + words : words;
}

const Command& commandNamedBy(const QStringList& words)
{
    for (const qsizetype length : {2, 1}) {
        if (const auto found = std::ranges::find(allCommands(), words.mid(0, length).join(' '), &Command::name);
            found != allCommands().end())
            return *found;
    }
    QStringList seconds;
    for (const Command& command : allCommands()) {
        if (command.name.startsWith(words[0] + ' '))
            seconds += command.name.section(' ', 1);
    }
    throw Failure::usage(seconds.isEmpty()
                             ? "There is no command named " + words[0] + ". `forebay --help` lists them."
                             : "`forebay " + words[0] + "` goes on with one of: " + seconds.join(", ") + ".");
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

Exit dispatch(const QStringList& arguments, char** argv, const Console& console)
{
    const QStringList words = wordsIn(arguments);
    if (words.value(0) == "help") {
        const QStringList topic = words.mid(1);
        const bool twoWords =
            std::ranges::find(allCommands(), topic.mid(0, 2).join(' '), &Command::name) != allCommands().end();
        printHelp(topic.mid(0, twoWords ? 2 : 1).join(' '));
        return Exit::Done;
    }

    const Command& command = commandNamedBy(words);
    QCommandLineParser parser;
    QSet<QString> added;
    addOptions(parser, joined(optionsOf(command), settingOptions()), added);
    if (!parser.parse(arguments))
        throw Failure::usage(parser.errorText() + " `" + ("forebay " + command.name).trimmed() + " --help`" +
                             " lists the options.");
    const QStringList given = parser.positionalArguments().mid(command.name.split(' ', Qt::SkipEmptyParts).size());
    checkArgumentCount(command, given.size());

    useUtf8Locale();
    // Qt is shown no arguments, or it would take some for its own.
    static int onlyTheName = 1;
    const bool windowed = command.name.isEmpty() && opensConsole(parser);
    if (!windowed)
        qputenv("QT_NO_GLIB", "1"); // GLib's loop costs more for each wake-up, and only desktop themes need it
    const auto application = windowed ? consoleApplication(onlyTheName, argv, console)
                                      : std::make_unique<QCoreApplication>(onlyTheName, argv);
    Invocation invocation(parser, command.options, given, console);
    return command.run(invocation);
}

} // namespace

Exit run(int argc, char** argv, const Console& console)
{
    const QStringList arguments = argumentsOf(argc, argv);
    try {
        const Exit exit = dispatch(arguments, argv, console);
        flushOutput();
        return exit;
    } catch (const Failure& failure) {
        tell("forebay: " + failure.message());
        return failure.code() == FailureCode::Usage || failure.code() == FailureCode::InvalidRequest ? Exit::WrongUsage
                                                                                                     : Exit::Failed;
    }
}

} // namespace forebay::commands
