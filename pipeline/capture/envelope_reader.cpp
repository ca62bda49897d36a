#include "capture/envelope_reader.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "capture/fingerprint.h"
#include "crypto/crypto.h"
#include "scan/decoding.h"
#include "scan/json_text.h"

#include <QDirIterator>
#include <QRegularExpression>

namespace forebay::capture {
namespace {

using Form = EnvelopeReader::Form;

constexpr qsizetype detectionBytes = 256 * KiB;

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
                found.queryText = member.value.substr(1, member.value.size() - 2);
            else if (member.hasKey("Query Identifier"))
                found.queryId = member.value;
            found.isEnvelope = found.isEnvelope || member.hasKey("raw_explain_output") || member.hasKey("query_hash");
            return true;
        });
        return found;
    }
};

std::pair<QByteArray, HashSource> fingerprintOf(std::string_view json, Engine engine, const PlanKeys& planKeys,
                                                const WrapOptions& options)
{
    if (!options.queryHash.isEmpty())
        return {options.queryHash.toLatin1(), HashSource::Option};
    // Never the id of the log entry around the plan: that is the calling statement's, or under the extended protocol
    // the next one's.
    if (const qint64 id = borrowed(planKeys.queryId).toLongLong(); id != 0)
        return {QByteArray::number(quint64(id), 16).rightJustified(16, '0'), HashSource::QueryId};
    if (!planKeys.queryText.empty())
        return {sha256(view(maskedStatement(view(unescaped(planKeys.queryText)), engine))).toHex(),
                HashSource::QueryText};
    return {sha256(view(maskedPlan(json, engine))).toHex(), HashSource::Plan};
}

// By what comes first: a field of an envelope, or a sign of raw output. Nothing if there is neither yet.
std::optional<Form> formBySigns(std::string_view head)
{
    static const QRegularExpression sign(
        R"re("(query_hash|raw_explain_output|execution_timestamp|plan_version)"\s*:)re"
        R"re(|"(Plan|Query Text|query_block|query_plan|error_severity|Utility Statement)"|[A-Z]{3}:  |QUERY PLAN)re");
    const QRegularExpressionMatch match = sign.match(QString::fromLatin1(head.data(), qsizetype(head.size())));
    if (!match.hasMatch())
        return std::nullopt;
    return match.capturedLength(1) > 0 ? Form::Envelopes : Form::Raw;
}

} // namespace

Form EnvelopeReader::formOf(std::string_view head, bool isAll)
{
    if (const std::optional<Form> form = formBySigns(head))
        return *form;
    if (!isAll && std::ssize(head) < detectionBytes)
        return Form::Detect;
    // Envelopes too broken to tell go to the gateway, which keeps them as dead letters.
    return trimmed(head).starts_with('{') ? Form::Envelopes : Form::Raw;
}

Item wrap(const RawPlan& plan, const WrapOptions& options)
{
    if (!plan.problem.isEmpty())
        return {.line = plan.line, .problem = plan.problem};
    const QByteArray json = minified(view(plan.json));
    const PlanKeys planKeys = PlanKeys::of(view(json));
    if (planKeys.isEnvelope && json.startsWith('{'))
        return {plan.json, plan.line};
    if (!planKeys.engine)
        return {.line = plan.line,
                .problem = "This is JSON, but neither an envelope nor a plan of PostgreSQL or MySQL."};

    const auto [hash, source] = fingerprintOf(view(json), *planKeys.engine, planKeys, options);
    QByteArray envelope;
    envelope.reserve(json.size() + 256);
    envelope.append(R"({"query_hash":")")
        .append(hash)
        .append(R"(","execution_timestamp":")")
        .append(formatTime(plan.context.time.value_or(options.now.value_or(wallClock()))).toLatin1())
        .append(R"(","plan_version":")")
        .append(json.startsWith('[') ? "v2" : "v1")
        .append(R"(","engine":")")
        .append(planKeys.engine == Engine::MySql ? "mysql" : "postgresql")
        .append(R"(","raw_explain_output":)")
        .append(json)
        .append('}');
    return {envelope, plan.line, source};
}

QStringList filesIn(const QString& path)
{
    if (path == "-" || !QFileInfo(path).isDir())
        return {path};
    QStringList files;
    for (QDirIterator walk(path, QDir::Files, QDirIterator::Subdirectories); walk.hasNext();)
        files += walk.next();
    files.sort();
    return files;
}

EnvelopeReader::EnvelopeReader(ByteSourcePtr source, WrapOptions options, Form form) : m_options(std::move(options))
{
    // No more is waited for than it takes to tell, so that a slow pipe's first record goes at once.
    auto text = std::make_unique<PeekedSource>(decodedText(std::move(source)), 1);
    for (bool isAll = false; form == Form::Detect && (form = formOf(text->head(), isAll)) == Form::Detect;)
        isAll = !text->peekFurther();
    open(TextWindow(std::move(text)), form);
}

EnvelopeReader::EnvelopeReader(TextWindow text, WrapOptions options, Form form) : m_options(std::move(options))
{
    open(std::move(text), form);
}

void EnvelopeReader::open(TextWindow text, Form form)
{
    if (form == Form::Envelopes)
        m_records.emplace(m_scanner, std::move(text));
    else
        m_plans.emplace(std::move(text), *m_options.logPrefixes);
}

const TextWindow& EnvelopeReader::text() const
{
    return m_records ? m_records->text()
                     : m_plans.value().text(); // NOLINT(bugprone-unchecked-optional-access): one is set
}

std::optional<Item> EnvelopeReader::next()
{
    if (m_records) {
        const std::optional<ScannedRecord> scanned = m_records->next();
        return scanned ? std::optional(Item{borrowed(scanned->text), scanned->line}) : std::nullopt;
    }
    const std::optional<RawPlan> plan = m_plans ? m_plans->next() : std::nullopt;
    return plan ? std::optional(wrap(*plan, m_options)) : std::nullopt;
}

} // namespace forebay::capture
