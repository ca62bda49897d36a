#pragma once

#include "base/worker.h"
#include "gate/schema.h"
#include "protocol/schemas.h"

#include <QMap>

#include <map>

namespace forebay {

struct SchemaVersion
{
    QString name;
    protocol::SchemaSource source{};
    // As it stands in its source, whether or not that compiles.
    QByteArray text;
    // The last that compiled; null if none has.
    std::shared_ptr<const Schema> schema;
    QString error;

    protocol::SchemaInfo info() const { return {name, source, schema != nullptr, protocol::nullIfEmpty(error)}; }
};

using SchemaSet = std::map<std::string, SchemaVersion, std::less<>>;
using SchemaSetPtr = std::shared_ptr<const SchemaSet>;

std::vector<protocol::SchemaInfo> infoOf(const SchemaSet& schemas);

// `schemas` with one version added or replaced, for a trial. Throws a Failure if `text` does not compile.
SchemaSetPtr withDraft(const SchemaSet& schemas, const QString& name, const QByteArray& text);

// The schemas in force, by plan_version. Thread-safe.
class Registry
{
public:
    explicit Registry(QString directory);

    static SchemaSetPtr builtInSchemas();

    SchemaSetPtr current() const { return m_current.get(); }

    // Looks at the directory's files again. Cheap if none has changed.
    void reload();
    void setStored(const QMap<QString, QByteArray>& texts);

private:
    void rebuild();

    const QString m_directory;
    Guarded<SchemaSetPtr> m_current;
    std::mutex m_changing;
    QMap<QString, QByteArray> m_stored;
    QStringList m_fileStamps;
};

} // namespace forebay
