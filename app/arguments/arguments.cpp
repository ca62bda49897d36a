#include "arguments/arguments.h"

#include <CLI/CLI.hpp>

namespace forebay::arguments {
namespace {

void addCommand(CLI::App& root, const std::vector<std::string>& words)
{
    CLI::App* parent = &root;
    for (const std::string& word : words) {
        const std::vector<CLI::App*> known =
            parent->get_subcommands([&](CLI::App* each) { return each->get_name() == word; });
        // One at most, so that a file may have a command's name.
        parent = known.empty() ? parent->add_subcommand(word)->fallthrough()->require_subcommand(0, 1) : known.front();
    }
}

CLI::Option* addOption(CLI::App& root, const std::string& name, Arity arity)
{
    if (arity == Arity::Switch)
        return root.add_flag(name == "help" ? "-h,--help" : "--" + name);
    CLI::Option* option = root.add_option("--" + name)->take_all();
    return arity == Arity::OptionalValue ? option->expected(0, 1)->default_str("true") : option;
}

// In reverse, as CLI11 takes them. It would read `--name=` as `--name`, and take the next word for its value.
std::vector<std::string> wordsForParser(std::span<char* const> words)
{
    std::vector<std::string> split;
    for (const std::string_view word : words) {
        const bool hasEmptyValue = word.starts_with("--") && word.find('=') == word.size() - 1;
        split.emplace_back(word.substr(0, word.size() - (hasEmptyValue ? 1 : 0)));
        if (hasEmptyValue)
            split.emplace_back();
    }
    return {split.rbegin(), split.rend()};
}

} // namespace

Parsed parse(const Grammar& grammar, std::span<char* const> words)
{
    CLI::App root;
    root.set_help_flag();
    root.allow_extras()->require_subcommand(0, 1);
    std::map<std::string, const CLI::Option*> options;
    for (const auto& [name, arity] : grammar.options)
        options[name] = addOption(root, name, arity);
    for (const std::vector<std::string>& command : grammar.commands)
        addCommand(root, command);

    // To CLI11, `--` ends a command. To users, it makes the rest arguments.
    const auto endOfOptions = std::ranges::find(words, std::string_view("--"));
    try {
        root.parse(wordsForParser({words.begin(), endOfOptions}));
    } catch (const CLI::ArgumentMismatch&) { // only the last word can lack its value
        return {.error = "Missing value after '" + std::string(*(endOfOptions - 1)) + "'."};
    } catch (const CLI::ParseError& error) {
        return {.error = error.what() + std::string(".")};
    }

    Parsed parsed{.arguments = root.remaining(true)};
    for (const std::string& argument : parsed.arguments) {
        if (argument.size() > 1 && argument.starts_with('-'))
            return {.error = "Unknown option '" +
                             argument.substr(0, argument.find('=')).substr(argument[1] == '-' ? 2 : 1) + "'."};
    }
    if (endOfOptions != words.end())
        parsed.arguments.insert(parsed.arguments.end(), endOfOptions + 1, words.end());
    for (const CLI::App* app = &root; !app->get_subcommands().empty();) {
        app = app->get_subcommands().front();
        parsed.command.push_back(app->get_name());
    }
    for (const auto& [name, option] : options) {
        if (option->count() == 0)
            continue;
        // `--yes=false` must not pass for a yes.
        if (grammar.options.at(name) == Arity::Switch && option->results().back() != "true")
            return {.error = "Unexpected value after '--" + name + "'."};
        parsed.options[name] = option->results();
    }
    return parsed;
}

} // namespace forebay::arguments
