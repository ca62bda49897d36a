// Plans in text format, as clients print them: PostgreSQL's, MySQL's tree and CockroachDB's.
#pragma once

#include "capture/raw_plan.h"
#include "capture/sql_tokens.h"

namespace forebay::capture {

// Whether a line, without its frame, is the top node of a PostgreSQL plan with costs or timings.
bool isRootNode(std::string_view line);

// The plan at the start of a text, under a heading or not, in any client's frame. Nothing if none starts there.
std::optional<FoundPlans> readTextPlan(std::string_view text);

Engine engineOfTextPlan(std::string_view plan);

// A plan that is cut off between two rows looks whole.
bool isCutOffWithinRow(std::string_view plan);

// As auto_explain writes them. Each may be empty.
struct TextPlanParts
{
    std::string_view statement;
    std::string_view nodes;

    static TextPlanParts of(std::string_view plan);
};

// For YAML and XML.
QString unsupportedFormat(const char* name);

} // namespace forebay::capture
