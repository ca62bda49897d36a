#pragma once

#include "scan/broken_record.h"
#include "scan/scanner.h"
#include "scan/text_window.h"

namespace forebay {

// One record as it stood in the input, without the space around it.
struct ScannedRecord
{
    std::string_view text;
    qint64 line = 1;
    Scan scan;
};

// Cuts text into records: one envelope, an array of them, NDJSON, or pretty-printed envelopes one after another.
// Finding a record's end is also its scan, so each byte is read once.
class RecordReader
{
public:
    // Records point into `text`.
    RecordReader(Scanner& scanner, std::string_view text);
    // A record is valid until the next call of next().
    RecordReader(Scanner& scanner, TextWindow text);

    // Leaves the record's parsed value in the scanner. Throws a Failure if the source is broken, or a record in it is
    // larger than a whole request may be.
    std::optional<ScannedRecord> next();

    // Up to here everything has been given.
    const TextWindow& text() const { return m_text; }

private:
    std::optional<ScannedRecord> readRecord();
    bool skipSeparators();
    std::optional<bool> opensArray() const;
    std::optional<bool> endsRecord(std::string_view following) const;

    Scanner& m_scanner;
    TextWindow m_text;
    bool m_inIndent = true;
    RecordContext m_around;
    // A failed scan read this far. Records that start before are cut by layout first, or text in which each line opens
    // a bracket would be read once for each line.
    qint64 m_failedScanEnd = 0;
};

} // namespace forebay
