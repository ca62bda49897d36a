// Events on standard error. A field must never hold a plan or a secret.
#pragma once

#include <QJsonObject>

#include <functional>

namespace forebay::log {

// Commands, which have their own way to tell the user, leave it Off.
enum class Format { Off, Text, Json };
enum class Level { Info, Warning, Error };

void configure(Format format, const QString& gatewayId);

// An event that repeats is throttled by its name, and none waits for a full pipe; the next line that passes says how
// many were left out.
// `fields` is called only for a line that is written.
void write(Level level, const char* event, const std::function<QJsonObject()>& fields);

inline void info(const char* event, const QJsonObject& fields = {})
{
    write(Level::Info, event, [&] { return fields; });
}

inline void warning(const char* event, const QJsonObject& fields = {})
{
    write(Level::Warning, event, [&] { return fields; });
}

inline void error(const char* event, const QJsonObject& fields = {})
{
    write(Level::Error, event, [&] { return fields; });
}

} // namespace forebay::log
