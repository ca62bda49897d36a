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

protocol::List<protocol::SchemaInfo> knownVersions(Invocation& invocation)
{
    const protocol::PageQuery all{limits::pageItems};
    try {
        return invocation.api().call(client::listSchemas(all)).value;
    } catch (const Failure& failure) {
        if (failure.code() != FailureCode::NoGateway)
            throw;
    }
    tell("No gateway is running, so these are only the built-in versions and the files.");
    return protocol::Page(all).cutFrom(infoOf(*Registry(invocation.settings().schemasDir()).current()));
}

QStringList schemaRow(const protocol::SchemaInfo& schema)
{
    QString state = "in force";
    if (schema.error)
        state = (schema.inForce ? "the last good one is in force. " : "not in force. ") + *schema.error;
    return cells(schema.version, schema.source, state);
}

Exit listSchemas(Invocation& invocation)
{
    const auto list = knownVersions(invocation);
    return invocation.show(list, [&] { printList(list, {}, {"VERSION", "SOURCE", "STATE"}, schemaRow); });
}

// These two are the output of `schema check --json`.
struct Refusal
{
    QString cause;
    qint64 count = 0;
    // As FILE:LINE.
    QString first;
};
BOOST_DESCRIBE_STRUCT(Refusal, (), (cause, count, first))

struct SchemaReport
{
    bool compiles = true;
    qint64 accepted = 0;
    qint64 rejected = 0;
    qint64 otherVersions = 0;
    std::vector<Refusal> refusals;
};
BOOST_DESCRIBE_STRUCT(SchemaReport, (), (compiles, accepted, rejected, otherVersions, refusals))

struct SchemaTestResult
{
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
            refusal.first = file + ':' + QString::number(line);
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
                 const std::optional<ScannedRecord> scanned = reader.next();) {
                const std::string named(gate.scanner().topLevelString("plan_version"));
                *schemas = {{named.empty() ? "v1" : named, {.schema = draft}}};
                const Verdict verdict = gate.judge(*scanned);
                trials.first.add(verdict, file, scanned->line);
                if (textOf(named) == version || named.empty())
                    trials.second.add(verdict, file, scanned->line);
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
    SchemaReport report{.accepted = trial.accepted,
                        .rejected = trial.refused,
                        .otherVersions = all.accepted + all.refused - trial.accepted - trial.refused};
    QList<QStringList> rows;
    for (const auto& [cause, refusal] : trial.refusals) {
        report.refusals.push_back({cause, refusal.count, refusal.first});
        rows += cells(refusal.count, refusal.first, cause);
    }

    invocation.show(report, [&] {
        print("The schema compiles.");
        const QString others = "; " + formatCount(report.otherVersions) + " more name another version than " + version;
        if (invocation.arguments().size() > 1)
            print("It would accept " + formatCount(report.accepted, "record") + " and refuse " +
                  formatCount(report.rejected) + (report.otherVersions > 0 ? others : "") + '.');
        if (!rows.isEmpty())
            printTable({"COUNT>", "FIRST AT", "CAUSE"}, rows);
    });
    return report.rejected > 0 ? Exit::SomeRejected : Exit::Done;
}

Exit saveSchema(Invocation& invocation)
{
    const QString version = requireSlug("The version", versionOf(invocation));
    const auto saved = invocation.api().call(client::writeSchema(version, readFile(invocation.arguments()[0])));
    return invocation.show(saved, [&] { print("The schema " + version + " is in force."); });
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
