#include "protocol/json_writer.h"

#include "base/json.h"

#include <charconv>

namespace forebay::protocol {

void JsonWriter::append(QByteArrayView text)
{
    if (m_text.isEmpty())
        m_text.reserve(64); // the whole of a usual intake reply
    else if (const char last = m_text.back(); last != '{' && last != '[' && last != ':')
        m_text += ',';
    m_text.append(text);
}

void JsonWriter::writeName(QLatin1String name)
{
    append("\"");
    m_text.append(name.data(), name.size()).append("\":");
}

void JsonWriter::write(bool value)
{
    append(value ? "true" : "false");
}

void JsonWriter::write(qint64 value)
{
    std::array<char, 20> digits{};
    append({digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

void JsonWriter::write(double value)
{
    append(toJsonText(value));
}

void JsonWriter::write(const QString& value)
{
    append(toJsonText(value));
}

void JsonWriter::write(Timestamp value)
{
    write(formatTime(value));
}

void JsonWriter::write(const Base64& value)
{
    append("\"");
    m_text.append(value.bytes.toBase64()).append('"');
}

void JsonWriter::write(const QJsonObject& value)
{
    append(toJsonText(value));
}

} // namespace forebay::protocol
