// libFuzzer targets for the parsers that we wrote. FUZZ_TARGET picks one; without it, their names are printed.
#include "base/bytes.h"
#include "base/date_time.h"
#include "base/failure.h"
#include "base/format.h"
#include "capture/envelope_reader.h"
#include "gate/gate.h"
#include "harness/samples.h"
#include "http/multipart.h"
#include "protocol/codec.h"
#include "protocol/dead_letters.h"
#include "recovery/page_scanner.h"
#include "scan/decoding.h"
#include "scan/json_text.h"
#include "spool/record.h"
#include "telemetry/tracer.h"

#include <QTemporaryDir>
#include <iostream>

namespace forebay::test {
namespace {

void require(bool holds)
{
    if (!holds)
        std::abort();
}

// The record reader, the scanner, the gate with its date-times, and the functions on JSON text.
void fuzzRecords(std::string_view input)
{
    static const SchemaSetPtr schemas = Registry::builtInSchemas();
    Gate gate(schemas);
    QByteArrayList wellFormed;
    for (RecordReader reader(gate.scanner(), input); const std::optional<ScannedRecord> scanned = reader.next();) {
        require(!scanned->text.empty());
        const Verdict verdict = gate.judge(*scanned);
        require(verdict.rejection || !verdict.queryHash.isEmpty());
        require(Scanner().scanWhole(view(' ' + copyOf(scanned->text))).wellFormed == scanned->scan.wellFormed);
        if (scanned->scan.wellFormed)
            wellFormed += copyOf(scanned->text);
    }
    for (RecordReader reader(gate.scanner(), inPieces(input, quint32(input.size()), 64)); reader.next();) {
    }
    for (const QByteArray& record : std::as_const(wellFormed)) {
        require(minified(view(indented(view(record)))) == minified(view(record)));
        require(!record.startsWith('{') ||
                Scanner()
                    .scanWhole(view(EnvelopePatch{{{"plan_version", "2"}}, {"engine"}}.applyTo(view(record))))
                    .wellFormed);
    }
    indented(input);
    escapeControls(copyOf(input));
}

// A schema, with its patterns, and then on the next line a value for it.
void fuzzSchema(std::string_view input)
{
    const size_t split = std::min(input.find('\n'), input.size());
    const Schema schema(copyOf(input.substr(0, split)));
    if (Scanner scanner; !scanner.scanWhole(input.substr(split), schema.levels()).fault)
        std::ignore = schema.check(scanner.value(), std::ssize(input));
}

// Every form of raw output, carriers, log prefixes, and the masking of literals.
void fuzzRaw(std::string_view input)
{
    const capture::WrapOptions options{.masksLiterals = input.size() % 2 == 0,
                                       .logPrefixes =
                                           std::make_shared<capture::LogPrefixReader>(QTimeZone("Europe/Dublin"))};
    for (capture::EnvelopeReader reader(inPieces(input, quint32(input.size()), 512), options,
                                        capture::EnvelopeReader::Form::Raw);
         const auto item = reader.next();)
        require(item->envelope.isEmpty() != item->problem.isEmpty());
}

// What frames bytes: chunks, traceparents, multipart forms and compression.
void fuzzFraming(std::string_view input)
{
    for (const Record& record : decodeRecords(input, 1).value_or(std::vector<Record>()))
        require(
            decodeRecords(view(encodeRecords(std::array{&record})), 1).value_or(std::vector<Record>()).at(0).value ==
            record.value);
    if (const std::optional<TraceContext> context = TraceContext::parse(input))
        require(context->traceId.size() == 16 && context->spanId.size() == 8);

    const ByteSourcePtr body = inPieces(input, quint32(input.size()), 64);
    if (input.starts_with("--")) {
        for (http::MultipartReader form("multipart/form-data; boundary=b", *body); form.nextPart();) {
        }
    }
    const ByteSourcePtr text = decodedText(memorySource(input));
    for (int pieces = 0; pieces < 8 && !text->next().empty(); ++pieces) {
    }
}

// The bodies of requests, and the times in them.
void fuzzRequests(std::string_view input)
{
    if (const std::optional<Timestamp> time = parseTime(input, TimeSyntax::Rfc3339))
        require(parseTime(input, TimeSyntax::Iso8601) == time);
    const QJsonObject body = protocol::objectIn(borrowed(input));
    require(!protocol::objectIn(protocol::encode(protocol::decode<protocol::ExportPage>(body))).isEmpty());
    const auto request = protocol::decodeBody<protocol::ReplayRequest>(body);
    require(protocol::encode(protocol::decodeBody<protocol::ReplayRequest>(protocol::encodeObject(request))) ==
            protocol::encode(request));
}

// The pages of a damaged SQLite file. The input is each of its pages, and of its log.
void fuzzPages(std::string_view input)
{
    static const QTemporaryDir directory;
    const QByteArray page = copyOf(input).leftJustified(sqlitePageBytes, '\0', true);
    for (const char* name : {"pages.db", "pages.db-wal"}) {
        QFile file(directory.filePath(name));
        require(file.open(QFile::WriteOnly) && file.write(page + page + copyOf(input)) > 0);
    }
    PageScanner scanner(directory.filePath("pages.db"));
    scanner.forEachRow([&](const RawRow& row) { require(scanner.rowAt(row.location).value().values == row.values); });
}

} // namespace
} // namespace forebay::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size)
{
    using namespace forebay::test;
    static const auto target = [] {
        const QMap<QByteArray, void (*)(std::string_view)> targets = {
            {"records", fuzzRecords}, {"schema", fuzzSchema},     {"raw", fuzzRaw},
            {"framing", fuzzFraming}, {"requests", fuzzRequests}, {"pages", fuzzPages}};
        if (!targets.contains(qgetenv("FUZZ_TARGET"))) {
            std::cout << targets.keys().join(' ').toStdString() << '\n' << std::flush;
            std::_Exit(0);
        }
        return targets[qgetenv("FUZZ_TARGET")];
    }();
    try {
        target({data, size});
    } catch (const forebay::Failure&) { // NOLINT(bugprone-empty-catch): a refusal is a right answer
    }
    return 0;
}
