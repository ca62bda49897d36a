#pragma once

#include "crypto/ids.h"
#include "gate/registry.h"
#include "scan/record_reader.h"

namespace forebay {

struct Verdict
{
    // A rejected record may have one too.
    QueryHash queryHash;
    std::optional<Rejection> rejection;
};

// Decides whether records may pass. Requests, uploads and replays all come through here. For one thread at a time.
class Gate
{
public:
    explicit Gate(SchemaSetPtr schemas = {}) : m_schemas(std::move(schemas)) {}

    void use(SchemaSetPtr schemas) { m_schemas = std::move(schemas); }

    // For the RecordReader whose records go to judge().
    Scanner& scanner() { return m_scanner; }

    // `scanned` is the last that a reader on scanner() gave.
    Verdict judge(const ScannedRecord& scanned);
    Verdict judge(std::string_view record);

private:
    std::optional<Rejection> faultOf(const ScannedRecord& scanned, const QueryHash& hash);

    SchemaSetPtr m_schemas;
    Scanner m_scanner;
};

} // namespace forebay
