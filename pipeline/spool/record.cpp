#include "spool/record.h"

#include <protozero/varint.hpp>

namespace forebay {
namespace {

enum Flag : quint64 { Rejected = 1, Replayed = 2, ValueOmitted = 4 };

constexpr std::array originTexts = {&Origin::tenant, &Origin::traceparent, &Origin::jobId,
                                    &Origin::fileId, &Origin::source,      &Origin::peerAddress};

struct FieldWriter
{
    char* out;

    void number(quint64 value) { out += protozero::add_varint_to_buffer(out, value); }
    void raw(std::string_view bytes) { out += bytes.copy(out, bytes.size()); }
    void text(std::string_view bytes)
    {
        number(bytes.size());
        raw(bytes);
    }
};

// Throws protozero::exception past the end.
struct FieldReader
{
    const char* at;
    const char* end;

    quint64 number() { return protozero::decode_varint(&at, end); }
    std::string_view text() { return raw(number()); }
    std::string_view raw(size_t size)
    {
        if (size > size_t(end - at))
            throw protozero::end_of_buffer_exception();
        return {std::exchange(at, at + size), size};
    }
};

void writeRecord(FieldWriter& fields, const Record& record)
{
    fields.raw(record.id.bytes());
    fields.number(quint64(epochMillis(record.acceptedAt)));
    fields.number(quint64(bool(record.rejection)) * Rejected | quint64(record.origin.isReplay) * Replayed |
                  quint64(record.valueOmitted) * ValueOmitted);
    fields.text(record.queryHash.text());
    for (const auto member : originTexts)
        fields.text(record.origin.*member);
    if (record.rejection) {
        fields.number(quint64(record.rejection->reason));
        fields.number(quint64(record.rejection->position));
        fields.text(record.rejection->detail);
        fields.text(record.rejection->planVersion);
    }
    fields.text(record.value);
}

void readRecord(FieldReader& fields, Record& record)
{
    record.id = RecordId::fromBytes(fields.raw(RecordId::size));
    record.acceptedAt = fromEpochMillis(qint64(fields.number()));
    const quint64 flags = fields.number();
    record.origin.isReplay = (flags & Replayed) != 0;
    record.valueOmitted = (flags & ValueOmitted) != 0;
    record.queryHash = QueryHash(fields.text());
    for (const auto member : originTexts)
        record.origin.*member = fields.text();
    if ((flags & Rejected) != 0) {
        const quint64 reason = fields.number();
        if (reason >= enumeratorCount<Reason>)
            throw protozero::invalid_tag_exception();
        auto rejection = std::make_shared<Rejection>();
        rejection->reason = Reason(reason);
        rejection->position = qint64(fields.number());
        rejection->detail = fields.text();
        rejection->planVersion = fields.text();
        record.rejection = std::move(rejection);
    }
    record.value = fields.text();
}

} // namespace

qint64 Record::maxEncodedBytes() const
{
    // Ids, lengths and the names of Kafka headers, and the fingerprint twice: as the key and as baggage.
    constexpr size_t overhead = 320;
    size_t bytes = overhead + value.size() + 2 * queryHash.text().size();
    for (const auto member : originTexts)
        bytes += (origin.*member).size();
    return qint64(bytes + (rejection ? rejection->detail.size() + rejection->planVersion.size() : 0));
}

QByteArray encodeRecords(RecordSpan records)
{
    qint64 bound = 0;
    for (const Record* record : records)
        bound += record->maxEncodedBytes();
    QByteArray bytes(bound, Qt::Uninitialized);
    FieldWriter fields{bytes.data()};
    for (const Record* record : records)
        writeRecord(fields, *record);
    bytes.truncate(fields.out - bytes.constData());
    return bytes;
}

std::optional<std::vector<Record>> decodeRecords(std::string_view bytes, Sequence first)
{
    std::vector<Record> records;
    try {
        for (FieldReader fields{bytes.data(), bytes.data() + bytes.size()}; fields.at != fields.end;) {
            readRecord(fields, records.emplace_back());
            records.back().sequence = first++;
        }
    } catch (const protozero::exception&) {
        return std::nullopt;
    }
    return records;
}

RecordSpan leadingRecords(RecordSpan records, qint64 bytes)
{
    size_t count = 0;
    while (count < records.size() && ((bytes -= records[count]->maxEncodedBytes()) >= 0 || count == 0))
        ++count;
    return records.first(count);
}

} // namespace forebay
