#include "arguments/arguments.h"

#include <CLI/CLI.hpp>
#include <optional>

namespace forebay::arguments {
namespace {

// CLI11 has its own meaning for `--`, `++` and an empty value. So a word that must stay text goes to it behind a
// character that no word of a command line can hold.
constexpr char textMark = '\0';

std::string markedAsText(std::string_view word)
{
    return textMark + std::string(word);
}

std::vector<std::string> unmarked(std::vector<std::string> words)
{
    for (std::string& word : words)
        std::erase(word, textMark);
    return words;
}

Arity arityOf(const Grammar& grammar, std::string_view flag)
{
    const auto found =
        flag.starts_with("--") ? grammar.options.find(std::string(flag.substr(2))) : grammar.options.end();
    return found == grammar.options.end() ? Arity::Switch : found->second;
}

// In reverse, as CLI11 takes them.
std::vector<std::string> wordsForParser(const Grammar& grammar, std::span<char* const> words)
{
    std::vector<std::string> marked;
    bool pastOptions = false;
    for (size_t index = 0; index < words.size(); ++index) {
        const std::string_view word = words[index];
        const std::string flag(word.substr(0, word.find('=')));
        const Arity arity = arityOf(grammar, flag);
        const std::optional<std::string_view> next =
            index + 1 < words.size() ? std::optional(words[index + 1]) : std::nullopt;
        if (pastOptions || word == "++")
            marked.push_back(markedAsText(word));
        else if (word == "--")
            pastOptions = true;
        else if (arity != Arity::Switch && flag != word)
            marked.insert(marked.end(), {flag, markedAsText(word.substr(flag.size() + 1))});
        else if ((arity == Arity::OneValue && next) ||
                 (arity == Arity::OptionalValue && (next == "true" || next == "false")))
            marked.insert(marked.end(), {flag, markedAsText(words[++index])});
        else if (arity == Arity::OptionalValue)
            marked.insert(marked.end(), {flag, "true"});
        else
            marked.emplace_back(word);
    }
    return {marked.rbegin(), marked.rend()};
}

void addCommand(CLI::App& root, const std::vector<std::string>& words)
{
    CLI::App* parent = &root;
    for (const std::string& word : words) {
        const std::vector<CLI::App*> known =
            parent->get_subcommands([&](CLI::App* each) { return each->get_name() == word; });
        // One at most, so that a file may have a command's name.
        parent = known.empty() ? parent->add_subcommand(word)->fallthrough()->require_subcommand(0, 1) : known.front();
        // Or `forebay NAME token revoke` would revoke NAME.
        parent->preparse_callback([&root](size_t) {
            if (const std::vector<std::string> stray = root.remaining(); !stray.empty() && !stray[0].starts_with('-'))
                throw CLI::ParseError("There is no command named " + unmarked(stray)[0], CLI::ExitCodes::ExtrasError);
        });
    }
}

CLI::Option* addOption(CLI::App& root, const std::string& name, Arity arity)
{
    if (arity == Arity::Switch)
        return root.add_flag(name == "help" ? "-h,--help" : "--" + name);
    return root.add_option("--" + name)->take_all();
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

    try {
        root.parse(wordsForParser(grammar, words));
    } catch (const CLI::ArgumentMismatch&) { // only the last word can lack its value
        return {.error = "Missing value after '" + std::string(words.back()) + "'."};
    } catch (const CLI::ParseError& error) {
        return {.error = error.what() + std::string(".")};
    }

    const std::vector<std::string> rest = root.remaining(true);
    for (const std::string& argument : rest) {
        if (argument.size() > 1 && argument.starts_with('-'))
            return {.error = "Unknown option '" +
                             argument.substr(0, argument.find('=')).substr(argument[1] == '-' ? 2 : 1) + "'."};
    }
    Parsed parsed{.arguments = unmarked(rest)};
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
        parsed.options[name] = unmarked(option->results());
    }
    return parsed;
}

} // namespace forebay::arguments
