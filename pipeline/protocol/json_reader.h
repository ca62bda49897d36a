#pragma once

#include "base/failure.h"
#include "protocol/fields.h"

#include <QJsonArray>

namespace forebay::protocol {

// Reads JSON into a message. A field that is absent or null keeps its default. A struct can change how it is read:
//
//   static constexpr bool allowsUnknownFields = true;  A body may have other fields too.
//   static constexpr bool nullMeansEmpty = true;       Null is read as "", so that it cannot widen a filter.
class JsonReader
{
public:
    enum class Source {
        // May come from an older or a newer release, so what does not fit is passed over.
        Reply,
        // These two are a user's. What does not fit throws a Failure that names the field.
        Body,
        Query, // each value is a string; an empty one counts as absent, except for a text
    };

    explicit JsonReader(Source source) : m_source(source) {}

    void read(const QJsonValue& json, QLatin1String name, bool& value) const;
    void read(const QJsonValue& json, QLatin1String name, int& value) const;
    void read(const QJsonValue& json, QLatin1String name, qint64& value) const;
    void read(const QJsonValue& json, QLatin1String name, double& value) const;
    void read(const QJsonValue& json, QLatin1String name, QString& value) const;
    void read(const QJsonValue& json, QLatin1String name, QStringList& values) const;
    void read(const QJsonValue& json, QLatin1String name, Timestamp& value) const;
    void read(const QJsonValue& json, QLatin1String name, Base64& value) const;
    void read(const QJsonValue& json, QLatin1String name, QJsonObject& value) const;

    template <qint64 Least, qint64 Most>
    void read(const QJsonValue& json, QLatin1String name, Bounded<Least, Most>& number) const
    {
        number = integerIn(json, name, Least, Most);
    }

    template <NamedEnum Enum>
    void read(const QJsonValue& json, QLatin1String name, Enum& value) const
    {
        value = Enum(indexIn(json, name, namesOf(value)));
    }

    template <typename T>
    void read(const QJsonValue& json, QLatin1String name, std::optional<T>& value) const
    {
        if (!isAbsent(json, std::is_same_v<T, QString>))
            read(json, name, value.emplace());
    }

    template <typename T>
    void read(const QJsonValue& json, QLatin1String name, Optional<Nullable<T>>& value) const
    {
        if (!json.isUndefined())
            read(json, name, value.emplace());
    }

    template <typename T>
    void read(const QJsonValue& json, QLatin1String name, std::vector<T>& values) const
    {
        for (const QJsonValue element : checked(json, name, QJsonValue::Array).toArray())
            read(element, name, values.emplace_back());
    }

    template <typename T>
    void read(const QJsonValue& json, QLatin1String name, std::map<QString, T>& values) const
    {
        const QJsonObject object = checked(json, name, QJsonValue::Object).toObject();
        for (auto entry = object.begin(); entry != object.end(); ++entry)
            read(entry.value(), name, values[entry.key()]);
    }

    template <Message T>
    void read(const QJsonValue& json, QLatin1String name, T& message) const
    {
        static_assert(describesAllMembers<T>, "A member of this struct is missing from its BOOST_DESCRIBE_STRUCT.");
        constexpr bool allowsUnknownFields = requires { T::allowsUnknownFields; };
        constexpr bool nullMeansEmpty = requires { T::nullMeansEmpty; };
        const QJsonObject object = checked(json, name, QJsonValue::Object).toObject();
        if (m_source == Source::Body && !allowsUnknownFields)
            refuseUnknown(object.keys(), fieldNames<T>());
        forEachField<T>(
            [&](QLatin1String field, auto member) { readField(object, field, nullMeansEmpty, message.*member); });
    }

    // A misspelt filter must not match everything.
    static void refuseUnknown(const QStringList& given, const QByteArrayList& known);

private:
    template <typename T>
    Q_NEVER_INLINE void readField(const QJsonObject& object, QLatin1String name, bool nullMeansEmpty, T& value) const
    {
        const QJsonValue json = object[name];
        read(nullMeansEmpty && json.isNull() ? QJsonValue(QString("")) : json, name, value);
    }

    bool isAbsent(const QJsonValue& json, bool isText = false) const;
    const QJsonValue& checked(const QJsonValue& json, QLatin1String name, QJsonValue::Type type) const;
    qint64 integerIn(const QJsonValue& json, QLatin1String name, qint64 least, qint64 most) const;
    qsizetype indexIn(const QJsonValue& json, QLatin1String name, const QStringList& names) const;
    void refuse(const QJsonValue& json, QLatin1String name, const QString& expected) const;

    Source m_source;
};

// An unset variable in a script must not widen a filter to everything.
Failure emptyField(const QString& name);

} // namespace forebay::protocol
