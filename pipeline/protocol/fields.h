// A message of the API is a struct, with a BOOST_DESCRIBE_STRUCT that lists its members. That list is all that the
// JSON, the query strings and the SQL go by. A member's name on the wire is its own, in lower_snake_case.
#pragma once

#include "base/clock.h"
#include "base/enums.h"

#include <QJsonObject>

#include <boost/describe/bases.hpp>
#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/describe/operators.hpp>

#include <map>
#include <vector>

namespace forebay::protocol {

using boost::describe::operators::operator==;

// A field that is null when it has no value.
template <typename T>
using Nullable = std::optional<T>;

// A field that is left out when it has no value.
template <typename T>
struct Optional : std::optional<T>
{
    using std::optional<T>::optional;
    Optional(std::optional<T> value) : std::optional<T>(std::move(value)) {}

    template <std::same_as<Optional> Same>
    friend bool operator==(const Same& left, const Same& right)
    {
        return left.has_value() == right.has_value() && (!left || *left == *right);
    }
};

// A whole number that a request is refused for, unless it is within these bounds.
template <qint64 Least, qint64 Most = std::numeric_limits<qint64>::max()>
struct Bounded
{
    Bounded(qint64 number = Least) : value(number) {}
    operator qint64() const { return value; }

    qint64 value;
};

// Bytes that cross as base64.
struct Base64
{
    QByteArray bytes;

    bool operator==(const Base64&) const = default;
};

inline Nullable<QString> nullIfEmpty(const QString& text)
{
    return text.isEmpty() ? std::nullopt : Nullable<QString>(text);
}

template <typename T>
concept Message = boost::describe::has_describe_members<T>::value;

template <Message T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

QByteArrayList wireNames(std::initializer_list<const char*> members);

template <Message T>
const QByteArrayList& fieldNames()
{
    static const QByteArrayList names = []<template <typename...> typename List, typename... Each>(List<Each...>) {
        return wireNames({Each::name...});
    }(Members<T>());
    return names;
}

// Calls `visit` with each field's name and member pointer.
template <Message T, typename Visit>
void forEachField(Visit visit)
{
    [&]<template <typename...> typename List, typename... Each>(List<Each...>) {
        const QByteArray* name = fieldNames<T>().constData();
        (visit(QLatin1String(*name++), Each::pointer), ...);
    }(Members<T>());
}

template <Message T, typename Value>
QString fieldName(Value T::* member)
{
    QString found;
    forEachField<T>([&](QLatin1String name, auto candidate) {
        if constexpr (std::is_same_v<decltype(candidate), Value T::*>) {
            if (candidate == member)
                found = name;
        }
    });
    return found;
}

namespace detail {

struct AnyValue
{
    template <typename T>
    operator T&() const&&;
};

template <typename T, size_t... Index>
constexpr bool takesInitialisers(std::index_sequence<Index...> /*indices*/)
{
    return requires { T{(void(Index), AnyValue())...}; };
}

} // namespace detail

// False if a member is missing from the struct's BOOST_DESCRIBE_STRUCT.
template <Message T>
constexpr bool describesAllMembers = [] {
    using namespace boost::describe;
    constexpr size_t described = boost::mp11::mp_size<describe_members<T, mod_public>>::value +
                                 boost::mp11::mp_size<describe_bases<T, mod_public>>::value;
    return !detail::takesInitialisers<T>(std::make_index_sequence<described + 1>());
}();

} // namespace forebay::protocol
