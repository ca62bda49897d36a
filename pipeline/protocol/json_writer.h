#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

// Writes a message straight to text. Every intake reply goes through it, and a QJsonObject in between would cost more
// than the record's validation.
class JsonWriter
{
public:
    QByteArray take() { return std::move(m_text); }

    void write(bool value);
    void write(int value) { write(qint64(value)); }
    void write(qint64 value);
    void write(double value);
    void write(const QString& value);
    void write(Timestamp value);
    void write(const Base64& value);
    void write(const QJsonObject& value);
    void write(const QStringList& values) { writeArray(values); }

    template <qint64 Least, qint64 Most>
    void write(Bounded<Least, Most> number)
    {
        write(number.value);
    }

    template <NamedEnum Enum>
    void write(Enum value)
    {
        write(nameOf(value));
    }

    template <typename T>
    void write(const Nullable<T>& value)
    {
        if (value)
            write(*value);
        else
            append("null");
    }

    template <typename T>
    void write(const std::vector<T>& values)
    {
        writeArray(values);
    }

    template <typename T>
    void write(const std::map<QString, T>& values)
    {
        append("{");
        for (const auto& [key, value] : values) {
            write(key);
            m_text += ':';
            write(value);
        }
        m_text += '}';
    }

    template <Message T>
    void write(const T& message)
    {
        static_assert(describesAllMembers<T>, "A member of this struct is missing from its BOOST_DESCRIBE_STRUCT.");
        append("{");
        forEachField<T>([&](QLatin1String name, auto member) { writeField(name, message.*member); });
        m_text += '}';
    }

private:
    // With a comma before it, where one is due.
    void append(QByteArrayView text);
    void writeName(QLatin1String name);

    template <typename T>
    void writeField(QLatin1String name, const T& value)
    {
        writeName(name);
        write(value);
    }

    template <typename T>
    void writeField(QLatin1String name, const Optional<T>& value)
    {
        if (value)
            writeField(name, *value);
    }

    template <typename Range>
    void writeArray(const Range& values)
    {
        append("[");
        for (const auto& value : values)
            write(value);
        m_text += ']';
    }

    QByteArray m_text;
};

} // namespace forebay::protocol
