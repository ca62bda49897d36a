#include "base/bytes.h"
#include "base/files.h"
#include "base/format.h"
#include "base/limits.h"
#include "commands/command.h"
#include "commands/terminal.h"
#include "crypto/ids.h"
#include "gate/gate.h"
#include "scan/decoding.h"

#include <QFileInfo>

namespace forebay::commands {
namespace {

QString versionOf(const Invocation& invocation)
{
    return invocation.has("as") ? invocation.value("as") : QFileInfo(invocation.arguments()[0]).completeBaseName();
}

QJsonObject knownVersions(Invocation& invocation)
{
    try {
        return invocation.api().json(client::Request::get("schemas", {{"limit", "200"}}));
    } catch (const Failure& failure) {
        if (failure.code() != FailureCode::NoGateway)
            throw;
    }
    tell("No gateway is running, so these are only the built-in versions and the files.");
    const SchemaSetPtr schemas = Registry(invocation.settings().schemasDir()).current();
    return Page{limits::pageItems, 0}.cutFrom(
        toJsonArray(*schemas, [](const auto& entry) { return entry.second.toJson(); }));
}

Exit listSchemas(Invocation& invocation)
{
    const QJsonObject list = knownVersions(invocation);
    return invocation.show(list, [&] {
        printList(list, {}, {"VERSION", "SOURCE", "STATE"}, [](const QJsonObject& schema) {
            const QString error = schema["error"].toString();
            return QStringList{
                cell(schema["version"]), cell(schema["source"]),
                error.isEmpty()
                    ? "in force"
                    : (schema["in_force"].toBool() ? "the last good one is in force. " : "not in force. ") + error};
        });
    });
}

struct SchemaTestResult
{
    struct Refusal
    {
        qint64 count = 0;
        QString firstPlace;
    };

    qint64 accepted = 0;
    qint64 refused = 0;
    std::map<QString, Refusal> refusals;
    bool isNamed = false;

    void add(const Verdict& verdict, const QString& file, qint64 line)
    {
        constexpr size_t kindsShown = 50;
        ++(verdict.rejection ? refused : accepted);
        if (!verdict.rejection)
            return;
        const QString cause = nameOf(verdict.rejection->reason) + (": " + textOf(verdict.rejection->detail));
        Refusal& refusal = refusals[refusals.size() < kindsShown || refusals.contains(cause) ? cause : "other causes"];
        if (refusal.count++ == 0)
            refusal.firstPlace = file + ':' + QString::number(line);
    }
};

// Each record is judged under the draft, and counted both among all and, if it names the draft's version, among those.
std::pair<SchemaTestResult, SchemaTestResult> tryOn(const QStringList& files,
                                                    const std::shared_ptr<const Schema>& draft, const QString& version)
{
    const auto schemas = std::make_shared<SchemaSet>();
    Gate gate(schemas);
    std::pair<SchemaTestResult, SchemaTestResult> trials;
    for (const QString& file : files) {
        try {
            for (RecordReader reader(gate.scanner(), decodedText(fileSource(file)));
                 const std::optional<ScannedRecord> piece = reader.next();) {
                const std::string named(gate.scanner().envelopeText("plan_version"));
                *schemas = {{named.empty() ? "v1" : named, {.schema = draft}}};
                const Verdict verdict = gate.judge(*piece);
                trials.first.add(verdict, file, piece->line);
                if (textOf(named) == version || named.empty())
                    trials.second.add(verdict, file, piece->line);
                trials.second.isNamed = trials.second.isNamed || textOf(named) == version;
            }
        } catch (const Failure& failure) {
            throw failure.at(file);
        }
    }
    return trials;
}

Exit checkSchema(Invocation& invocation)
{
    const QString version = versionOf(invocation);
    const auto draft = std::make_shared<const Schema>(readTextFile(invocation.arguments()[0]).toUtf8());
    const auto [all, ofVersion] = tryOn(invocation.arguments().mid(1), draft, version);
    const SchemaTestResult& trial = ofVersion.isNamed ? ofVersion : all;
    const qint64 otherVersions = all.accepted + all.refused - trial.accepted - trial.refused;

    QJsonArray refusals;
    for (const auto& [cause, refusal] : trial.refusals)
        refusals.append(QJsonObject{{"cause", cause}, {"count", refusal.count}, {"first", refusal.firstPlace}});
    invocation.show(
        {{"compiles", true},
         {"accepted", trial.accepted},
         {"rejected", trial.refused},
         {"other_versions", otherVersions},
         {"refusals", refusals}},
        [&] {
            print("The schema compiles.");
            if (invocation.arguments().size() > 1)
                print("It would accept " + formatCount(trial.accepted, "record") + " and refuse " +
                      formatCount(trial.refused) +
                      (otherVersions > 0
                           ? "; " + formatCount(otherVersions) + " more name another version than " + version + "."
                           : "."));
            if (!refusals.isEmpty())
                printList({{"items", refusals}}, {}, {"COUNT>", "FIRST AT", "CAUSE"}, [](const QJsonObject& refusal) {
                    return QStringList{cell(refusal["count"]), cell(refusal["first"]), cell(refusal["cause"])};
                });
        });
    return trial.refused > 0 ? Exit::SomeRejected : Exit::Done;
}

Exit saveSchema(Invocation& invocation)
{
    const QString version = requireSlug("The version", versionOf(invocation));
    return invocation.show(
        invocation.api().json({"PUT", "schemas/" + version, {}, readFile(invocation.arguments()[0])}),
        [&] { print("The schema " + version + " is in force."); });
}

} // namespace

Commands schemaCommands()
{
    const Option as = {"as", "VERSION", "The plan_version that it is for; by default the file's name"};
    return {
        {"schema list", "", "Lists the envelope versions", listSchemas},
        {"schema check",
         "FILE [ENVELOPES...]",
         "Compiles a schema and tries it on files of envelopes, without a gateway",
         checkSchema,
         {as},
         false},
        {"schema save", "FILE", "Puts a schema in force, on every gateway that shares the store", saveSchema, {as}},
    };
}

} // namespace forebay::commands
