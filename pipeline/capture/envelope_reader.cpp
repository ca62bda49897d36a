#include "capture/envelope_reader.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "scan/decoding.h"

#include <QDirIterator>
#include <QRegularExpression>

namespace forebay::capture {
namespace {

using Form = EnvelopeReader::Form;

constexpr qsizetype detectionBytes = 256 * KiB;

// By what comes first: a field of an envelope, or a sign of raw output. Nothing if there is neither yet.
std::optional<Form> formBySigns(std::string_view head)
{
    static const QRegularExpression sign(
        R"re("(query_hash|raw_explain_output|execution_timestamp|plan_version)"\s*:)re"
        R"re(|"(Plan|Query Text|query_block|query_plan|error_severity|Utility Statement)"|[A-Z]{3}:  |QUERY PLAN| plan:|\(cost=|distribution: |EXPLAIN: |^-> )re");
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
    bool isLog = false;
    forEachRecord(leadingJsonValue(head).value_or(""), {}, [&](const LogRecord&) { isLog = true; });
    return trimmed(head).starts_with('{') && !isLog ? Form::Envelopes : Form::Raw;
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
        return scanned ? std::optional(passOn(borrowed(scanned->text), scanned->line, m_options)) : std::nullopt;
    }
    const std::optional<RawPlan> plan = m_plans ? m_plans->next() : std::nullopt;
    return plan ? std::optional(wrap(*plan, m_options)) : std::nullopt;
}

} // namespace forebay::capture
