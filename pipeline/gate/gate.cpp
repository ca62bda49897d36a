#include "gate/gate.h"

#include "base/bytes.h"
#include "base/date_time.h"
#include "base/limits.h"
#include "scan/json_text.h"

#include <boost/json/value.hpp>

namespace forebay {
namespace {

constexpr std::string_view fallbackVersion = "v1";

std::string_view timestampHint(std::string_view text)
{
    if (text.size() > 10 && text[10] == ' ')
        return "put a T between the date and the time, and end with Z or an offset such as +02:00";
    if (isDateTime(std::string(text) + 'Z'))
        return "it has no zone; end it with Z or an offset such as +02:00";
    return "write it as 2026-01-31T09:30:00Z or 2026-01-31T10:30:00+01:00";
}

// What usually lies behind a violation, in words that quote nothing from the record.
std::string_view hintFor(const Violation& violation, const boost::json::value& envelope, const Scanner& scanner)
{
    const boost::json::object* fields = envelope.if_object();
    if (!fields)
        return {};
    if (violation.keyword == "required" && (fields->contains("Plan") || fields->contains("query_block")))
        return "this is a bare plan, which `forebay send` can wrap in an envelope";
    const boost::json::value* value =
        violation.path == violation.field ? fields->if_contains(violation.field) : nullptr;
    if (!value)
        return {};
    const bool isPlanOfWrongType = violation.field == "raw_explain_output" && violation.keyword == "type";
    if (isPlanOfWrongType && value->is_array())
        return "an array, as PostgreSQL prints it, needs plan_version v2";
    if (isPlanOfWrongType && value->is_string())
        return "send a plan in FORMAT JSON as JSON, not as a string; one in text format needs plan_version text";
    if (violation.keyword == "format")
        return timestampHint(scanner.topLevelString(violation.field));
    if (violation.field == "query_hash" &&
        !QueryHash(view(copyOf(scanner.topLevelString("query_hash")).toLower())).isEmpty())
        return "write its digits in lower case";
    return {};
}

qint64 positionOfField(std::string_view record, std::string_view field)
{
    const std::string_view value = field.empty() ? std::string_view() : memberValue(record, field);
    return value.empty() ? 0 : value.data() - record.data();
}

Rejection rejectionFor(Violation violation, std::string_view record, const Scanner& scanner)
{
    // An envelope's own field may be named; what lies deeper is the plan's.
    if (violation.path.starts_with('*') && !violation.field.empty())
        violation.path.replace(0, 1, redactedName(violation.field));
    std::string detail = (violation.path.empty() ? "the envelope" : violation.path) + ' ' + violation.rule;
    if (const std::string_view hint = hintFor(violation, scanner.value(), scanner); !hint.empty())
        detail.append(": ").append(hint);
    return {Reason::SchemaValidationFailed, detail,
            violation.keyword == "required" && violation.path == violation.field
                ? 0
                : positionOfField(record, violation.field)};
}

} // namespace

Verdict Gate::judge(std::string_view record)
{
    return judge(ScannedRecord{.text = record, .scan = m_scanner.scanWhole(record)});
}

Verdict Gate::judge(const ScannedRecord& scanned)
{
    Verdict verdict{QueryHash(m_scanner.topLevelString("query_hash")), std::nullopt};
    verdict.rejection = faultOf(scanned, verdict.queryHash);
    if (verdict.rejection) {
        const std::string_view version = m_scanner.topLevelString("plan_version");
        verdict.rejection->planVersion = m_schemas->contains(version) ? std::string(version) : redactedName(version);
    }
    return verdict;
}

std::optional<Rejection> Gate::faultOf(const ScannedRecord& scanned, const QueryHash& hash)
{
    if (qint64(scanned.text.size()) > limits::recordBytes)
        return Rejection{Reason::TooLarge, "the record is over 16 MiB", limits::recordBytes};
    if (scanned.scan.fault)
        return scanned.scan.fault;

    const std::string_view named = m_scanner.topLevelString("plan_version");
    const auto version = m_schemas->find(named.empty() ? fallbackVersion : named);
    if (version == m_schemas->end() || !version->second.schema)
        return Rejection{Reason::UnknownPlanVersion, "plan_version \"" + redactedName(named) + "\" has no schema",
                         positionOfField(scanned.text, "plan_version")};

    const Schema& schema = *version->second.schema;
    if (schema.levels() > 1) {
        if (Scan deeper = m_scanner.scanFirst(scanned.text, schema.levels()); deeper.fault)
            return deeper.fault;
    }
    std::optional<Violation> violation = schema.check(m_scanner.value(), std::ssize(scanned.text));
    if (!violation && hash.isEmpty())
        violation = {"query_hash", "query_hash", "pattern",
                     "must be 16 to 64 hexadecimal digits, which choose the partition"};
    return violation ? std::optional(rejectionFor(*violation, scanned.text, m_scanner)) : std::nullopt;
}

} // namespace forebay
