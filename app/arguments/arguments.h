// Splits a command line into a command, options and arguments, with CLI11. It is a library of its own, without Qt,
// because CLI11's header takes long to compile.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace forebay::arguments {

// An optional value is `true` or `false`, unless it is joined with `=`.
enum class Arity { Switch, OneValue, OptionalValue };

struct Grammar
{
    // Each as its words: {"dlq", "replay"}.
    std::vector<std::vector<std::string>> commands;
    // By long name. An option may stand before the command's name, so these are of all commands together.
    std::map<std::string, Arity> options;
};

struct Parsed
{
    // As many words as name a command, or the start of one.
    std::vector<std::string> command;
    // An option without a value has "true".
    std::map<std::string, std::vector<std::string>> options;
    std::vector<std::string> arguments;
    // If this is not empty, the rest does not count.
    std::string error;
};

// `words` is without the program's name.
Parsed parse(const Grammar& grammar, std::span<char* const> words);

} // namespace forebay::arguments
