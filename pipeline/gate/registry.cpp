#include "gate/registry.h"

#include "base/failure.h"
#include "base/files.h"
#include "base/log.h"
#include "crypto/ids.h"

#include <QDir>

namespace forebay {
namespace {

using Source = protocol::SchemaSource;

QFileInfoList schemaFiles(const QString& directory)
{
    return QDir(directory).entryInfoList({"*.json"}, QDir::Files, QDir::Name);
}

void addVersion(SchemaSet& schemas, const SchemaSet& former, const QString& name, Source source,
                const std::function<QByteArray()>& readText)
{
    const auto before = former.find(name.toStdString());
    SchemaVersion& version = schemas[name.toStdString()];
    version.name = name;
    version.source = source;
    version.error.clear();
    try {
        requireSlug("A schema's name", name);
        version.text = readText();
        const bool unchanged =
            before != former.end() && before->second.text == version.text && before->second.error.isEmpty();
        version.schema = unchanged ? before->second.schema : std::make_shared<const Schema>(version.text);
    } catch (const Failure& failure) {
        version.error = failure.message();
        if (before != former.end() && before->second.schema)
            version.schema = before->second.schema;
        if (before == former.end() || before->second.error != version.error)
            log::error("schema_load_failed", {{"version", name}, {"error", version.error}});
    }
}

} // namespace

std::vector<protocol::SchemaInfo> infoOf(const SchemaSet& schemas)
{
    std::vector<protocol::SchemaInfo> all;
    for (const auto& [name, version] : schemas)
        all.push_back(version.info());
    return all;
}

SchemaSetPtr withDraft(const SchemaSet& schemas, const QString& name, const QByteArray& text)
{
    auto draft = std::make_shared<SchemaSet>(schemas);
    (*draft)[requireSlug("version", name).toStdString()] = {
        name, Source::Draft, text, std::make_shared<const Schema>(text), {}};
    return draft;
}

Registry::Registry(QString directory) : m_directory(std::move(directory)), m_current(std::make_shared<SchemaSet>())
{
    rebuild();
}

SchemaSetPtr Registry::builtInSchemas()
{
    return Registry(":/none").current();
}

void Registry::reload()
{
    QStringList stamps;
    for (const QFileInfo& file : schemaFiles(m_directory))
        stamps << file.canonicalFilePath() << QString::number(file.size())
               << QString::number(file.metadataChangeTime().toMSecsSinceEpoch());
    const std::scoped_lock lock(m_changing);
    if (std::exchange(m_fileStamps, stamps) != stamps)
        rebuild();
}

void Registry::setStored(const QMap<QString, QByteArray>& texts)
{
    const std::scoped_lock lock(m_changing);
    if (std::exchange(m_stored, texts) != texts)
        rebuild();
}

void Registry::rebuild()
{
    const SchemaSetPtr former = current();
    auto schemas = std::make_shared<SchemaSet>();
    const auto addFiles = [&](const QString& directory, Source source) {
        for (const QFileInfo& file : schemaFiles(directory))
            addVersion(*schemas, *former, file.completeBaseName(), source,
                       [&] { return readTextFile(file.filePath()).toUtf8(); });
    };
    addFiles(":/envelope", Source::BuiltIn);
    for (auto stored = m_stored.cbegin(); stored != m_stored.cend(); ++stored)
        addVersion(*schemas, *former, stored.key(), Source::Stored, [&] { return stored.value(); });
    addFiles(m_directory, Source::File);
    m_current.set(std::move(schemas));
}

} // namespace forebay
