// The names of enumerators, as the API, the store and the log spell them. An enum that is declared with
// BOOST_DEFINE_ENUM_CLASS has them in lower_snake_case, unless a spellingOf() beside it says otherwise.
#pragma once

#include <QStringList>

#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>

#include <optional>

namespace forebay {

struct Spelling
{
    enum class Case { Lower, Upper, Unchanged };

    Case letters = Case::Lower;
    const char* separator = "_";

    // "ParseAndIngest" as "parse_and_ingest".
    QString apply(std::string_view identifier) const;
};

template <typename Enum>
    requires boost::describe::has_describe_enumerators<Enum>::value
const QStringList& namesOf(Enum value)
{
    static const QStringList names = [&]<template <typename...> typename List, typename... Each>(List<Each...>) {
        Spelling spelling;
        if constexpr (requires { spellingOf(value); })
            spelling = spellingOf(value);
        return QStringList{spelling.apply(Each::name)...};
    }(boost::describe::describe_enumerators<Enum>());
    return names;
}

template <typename Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { namesOf(value); };

template <typename Enum>
constexpr size_t enumeratorCount = []<template <typename...> typename List, typename... Each>(List<Each...>) {
    return sizeof...(Each);
}(boost::describe::describe_enumerators<Enum>());

// Stands for a name that only a newer release knows. It equals no enumerator.
template <NamedEnum Enum>
Enum unknownEnumerator()
{
    return Enum(namesOf(Enum()).size());
}

template <NamedEnum Enum>
QString nameOf(Enum value)
{
    return namesOf(value).value(qsizetype(value), QStringLiteral("unknown"));
}

// Names in upper case are also known in lower case.
std::optional<qsizetype> indexOfName(const QStringList& names, const QString& name);

template <NamedEnum Enum>
std::optional<Enum> enumeratorNamed(const QString& name)
{
    const std::optional<qsizetype> index = indexOfName(namesOf(Enum()), name);
    return index ? std::optional(Enum(*index)) : std::nullopt;
}

} // namespace forebay
