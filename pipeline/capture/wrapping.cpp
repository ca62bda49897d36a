#include "capture/wrapping.h"

#include "base/bytes.h"
#include "capture/fingerprint.h"
#include "capture/framing.h"
#include "capture/masking.h"
#include "capture/text_plan.h"
#include "crypto/crypto.h"
#include "protocol/codec.h"
#include "scan/json_text.h"
#include "scan/scanner.h"

namespace forebay::capture {
namespace {

// As the envelope names them, in the order of Engine.
constexpr std::array<std::string_view, 3> engineNames = {"postgresql", "mysql", "cockroachdb"};

// The members of a plan's outermost object that say what it is.
struct PlanKeys
{
    std::optional<Engine> engine;
    bool isEnvelope = false;
    std::string_view queryText;
    std::string_view queryId;

    static PlanKeys of(std::string_view json)
    {
        PlanKeys found;
        const bool isArray = json.starts_with('[');
        // PostgreSQL's array may be empty, or hold only a word, as for a utility statement.
        if (json == "[]" || json.starts_with(R"(["Utility Statement")") || json.starts_with(R"(["Notify")"))
            found.engine = Engine::PostgreSql;
        forEachMember(json.substr(isArray ? std::min(json.find('{'), json.size()) : 0), [&](const Member& member) {
            if (member.hasKey("Plan"))
                found.engine = Engine::PostgreSql;
            else if (!isArray && (member.hasKey("query_block") || member.hasKey("query_plan") ||
                                  (member.hasKey("access_type") && !memberValue(json, "operation").empty())))
                found.engine = Engine::MySql;
            else if ((member.hasKey("Query Text") || member.hasKey("query")) && member.value.size() > 2 &&
                     member.value.starts_with('"'))
                found.queryText = withoutQuotes(member.value);
            else if (member.hasKey("Query Identifier"))
                found.queryId = member.value;
            found.isEnvelope = found.isEnvelope || member.hasKey("raw_explain_output") || member.hasKey("query_hash");
            return true;
        });
        return found;
    }
};

// A plan, with all that its envelope is made from.
struct Plan
{
    QByteArray content;
    PlanFormat format;
    Engine engine;
    QByteArray statement;
    qint64 queryId = 0;
};

Plan textPlanOf(const QByteArray& text)
{
    constexpr std::string_view idKey = "\nQuery Identifier: ";
    const TextPlanParts parts = TextPlanParts::of(view(text));
    const size_t id = parts.nodes.rfind(idKey);
    return {text, PlanFormat::Text, engineOfTextPlan(view(text)), copyOf(parts.statement),
            id == std::string_view::npos ? 0 : borrowed(lineAt(parts.nodes, id + idKey.size()).content).toLongLong()};
}

std::pair<QByteArray, HashSource> fingerprintOf(const Plan& plan, const WrapOptions& options)
{
    if (!options.queryHash.isEmpty())
        return {options.queryHash.toLatin1(), HashSource::Option};
    // Never the id of the log entry around the plan: that is the calling statement's, or under the extended protocol
    // the next one's.
    if (plan.queryId != 0)
        return {QByteArray::number(quint64(plan.queryId), 16).rightJustified(16, '0'), HashSource::QueryId};
    if (!plan.statement.isEmpty())
        return {sha256(view(maskedStatement(view(plan.statement), plan.engine))).toHex(), HashSource::QueryText};
    const auto mask = plan.format == PlanFormat::Text ? maskedStatement : maskedPlan;
    return {sha256(view(mask(view(plan.content), plan.engine))).toHex(), HashSource::Plan};
}

bool isWellFormed(std::string_view json)
{
    thread_local Scanner scanner;
    return scanner.scanWhole(json).wellFormed;
}

constexpr auto cannotMask =
    "This is not well-formed JSON, so --mask cannot tell where its literals are. It was not sent.";

// As JSON.
QByteArray outputOf(const Plan& plan, bool masksLiterals)
{
    if (plan.format == PlanFormat::Text)
        return quotedAsJson(
            view(masksLiterals ? textPlanWithoutLiterals(view(plan.content), plan.engine) : plan.content));
    return masksLiterals ? jsonPlanWithoutLiterals(view(plan.content), plan.engine) : plan.content;
}

Item envelopeOf(const Plan& plan, const RawPlan& raw, const WrapOptions& options)
{
    const auto [hash, source] = fingerprintOf(plan, options);
    QByteArray envelope;
    envelope.reserve(plan.content.size() + 512);
    envelope.append(R"({"query_hash":")")
        .append(hash)
        .append(R"(","execution_timestamp":")")
        .append(formatTime(raw.context.time.value_or(options.now.value_or(wallClock()))).toLatin1())
        .append(R"(","plan_version":")")
        .append(plan.format == PlanFormat::Text ? "text"
                : plan.content.startsWith('[')  ? "v2"
                                                : "v1")
        .append(R"(","engine":")")
        .append(QByteArrayView(engineNames.at(size_t(plan.engine))))
        .append('"');

    PlanOrigin origin = options.origin;
    origin.fillFrom(raw.context.origin);
    if (const QByteArray json = protocol::encode(origin); json != "{}")
        envelope.append(R"(,"origin":)").append(json);
    if (!raw.context.durationMs.isEmpty())
        envelope.append(R"(,"duration_ms":)").append(raw.context.durationMs);
    if (!options.labels.empty()) {
        protocol::JsonWriter labels;
        labels.write(options.labels);
        envelope.append(R"(,"labels":)").append(labels.take());
    }
    envelope.append(R"(,"raw_explain_output":)").append(outputOf(plan, options.masksLiterals)).append('}');
    return {envelope, raw.line, source, {}, raw.context.assumption};
}

// A member of an envelope that another program made.
QByteArray maskedMember(const Member& member, Engine engine)
{
    const bool isString = member.value.starts_with('"');
    for (const std::string_view kept :
         {"query_hash", "execution_timestamp", "plan_version", "engine", "origin", "labels"}) {
        if (member.hasKey(kept))
            return copyOf(member.value);
    }
    if (isString && member.hasKey("raw_explain_output"))
        return quotedAsJson(view(textPlanWithoutLiterals(view(unescaped(withoutQuotes(member.value))), engine)));
    if (isString && member.hasKey("query_text"))
        return quotedAsJson(view(statementWithoutLiterals(view(unescaped(withoutQuotes(member.value))), engine)));
    return jsonPlanWithoutLiterals(member.value, engine);
}

Engine engineOfEnvelope(std::string_view envelope)
{
    const auto* named = std::ranges::find(engineNames, withoutQuotes(memberValue(envelope, "engine")));
    if (named != engineNames.end())
        return Engine(named - engineNames.begin());
    const std::string_view plan = memberValue(envelope, "raw_explain_output");
    return PlanKeys::of(plan).engine.value_or(engineOfTextPlan(withoutQuotes(plan)));
}

} // namespace

Item passOn(const QByteArray& envelope, qint64 line, const WrapOptions& options)
{
    if (!options.masksLiterals)
        return {envelope, line};
    const QByteArray json = minified(view(envelope));
    if (!json.startsWith('{') || !isWellFormed(view(envelope)))
        return {.line = line, .problem = cannotMask};
    const Engine engine = engineOfEnvelope(view(json));
    QByteArrayList members;
    forEachMember(view(json), [&](const Member& member) {
        members += copyOf(member.quotedKey) + ':' + maskedMember(member, engine);
        return true;
    });
    return {'{' + members.join(',') + '}', line};
}

Item wrap(const RawPlan& plan, const WrapOptions& options)
{
    const auto unreadable = [&](const QString& problem) { return Item{.line = plan.line, .problem = problem}; };
    if (!plan.problem.isEmpty())
        return unreadable(plan.problem);
    if (plan.format == PlanFormat::Text)
        return envelopeOf(textPlanOf(plan.content), plan, options);

    const QByteArray json = minified(view(plan.content));
    const PlanKeys keys = PlanKeys::of(view(json));
    if (keys.isEnvelope && json.startsWith('{'))
        return passOn(plan.content, plan.line, options);
    if (!keys.engine)
        return unreadable("This is JSON, but neither an envelope nor a plan of PostgreSQL or MySQL.");
    if (keys.engine == Engine::MySql && json.contains("\\'") && !isWellFormed(view(json)))
        return unreadable("This plan has \\' in a string, as MariaDB prints an apostrophe. That is not JSON: write "
                          "\\\\' in its place.");
    if (options.masksLiterals && !isWellFormed(view(json)))
        return unreadable(cannotMask);
    return envelopeOf(
        {json, PlanFormat::Json, *keys.engine, unescaped(keys.queryText), borrowed(keys.queryId).toLongLong()}, plan,
        options);
}

} // namespace forebay::capture
