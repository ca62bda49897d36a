// A log's text as a field of JSON or CSV: in PostgreSQL's jsonlog and csvlog, Docker's files, and the clouds' exports.
#pragma once

#include <QByteArrayList>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace forebay::capture {

// What a record or a carrier says beside the text. They point into the record.
struct RecordFields
{
    std::string_view time;
    std::string_view host;
    std::string_view database;
    std::string_view user;
    std::string_view application;
    // Before the record in its line.
    std::string_view prefix;
};

struct LogRecord
{
    // Still escaped.
    std::optional<std::string_view> message;
    RecordFields fields;
    // Tells apart the processes whose records are interleaved.
    std::string stream;
    // The next record of this stream goes on with the message's last line.
    bool isPartial = false;
    // The server wrote the record, so only the message's first line can announce a plan.
    bool isOneEntry = false;
};

// Visits the records with a message in a JSON value, however they are wrapped. Returns whether it looks like a log.
bool forEachRecord(std::string_view json, const RecordFields& outer,
                   const std::function<void(const LogRecord&)>& visit);

// A JSON value of a log at the start of a text, with the commas and white space before it.
struct JsonLogStart
{
    enum class Kind {
        None,
        Unfinished,
        // Up to the first record of an array, so that a large export is read a record at a time.
        ArrayOpening,
        Record,
    };

    Kind kind = Kind::None;
    size_t length = 0;

    static JsonLogStart of(std::string_view text);
};

// The JSON value at the start of a text, after any commas and white space. Empty if there is none, or it is cut off in
// its only line; nothing if the text ends first.
std::optional<std::string_view> leadingJsonValue(std::string_view text);

struct CsvRecord
{
    QByteArrayList cells;
    size_t length = 0;
    bool isComplete = false;

    // The record at the start of a text.
    static CsvRecord of(std::string_view text, char delimiter);
    // By csvlog's columns, if `message` is the index of its message; else only a time.
    RecordFields fieldsAround(qsizetype message) const;
};

// A column of an export that has a row for each line of a log.
struct CsvColumn
{
    char delimiter;
    qsizetype index;
    QByteArrayList firstRow;

    static std::optional<CsvColumn> endingWith(std::string_view row, std::string_view end);
    // Nothing if it is no row of this export, or is of another stream than the first.
    std::optional<QByteArray> cellIn(std::string_view row) const;
};

bool startsCsvlogRecord(std::string_view line);

} // namespace forebay::capture
