#pragma once

#include "capture/plan_finder.h"
#include "capture/wrapping.h"
#include "scan/record_reader.h"

namespace forebay::capture {

// The files in a folder and below it, by name, without the hidden ones. Any other path stands for itself.
QStringList filesIn(const QString& path);

// Gives the envelopes in a text, whether it holds envelopes or raw EXPLAIN output.
class EnvelopeReader
{
public:
    enum class Form { Detect, Envelopes, Raw };

    // `source` may be compressed. Throws a Failure, here or in next(), if it cannot be read on.
    EnvelopeReader(ByteSourcePtr source, WrapOptions options, Form form = Form::Detect);

    // `form` must not be Detect.
    EnvelopeReader(TextWindow text, WrapOptions options, Form form);

    // Detect if the start of a text does not tell yet.
    static Form formOf(std::string_view head, bool isAll);

    // An item's bytes are valid until the next call.
    std::optional<Item> next();
    // Up to here everything has been dealt with.
    const TextWindow& text() const;

private:
    void open(TextWindow text, Form form);

    WrapOptions m_options;
    Scanner m_scanner;
    std::optional<RecordReader> m_records;
    std::optional<PlanFinder> m_plans;
};

} // namespace forebay::capture
