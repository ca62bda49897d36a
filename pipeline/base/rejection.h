#pragma once

#include "base/enums.h"

#include <string>

namespace forebay {

// The spool stores a reason by its number, so a new one goes last.
BOOST_DEFINE_FIXED_ENUM_CLASS(Reason, quint8, MalformedJson, InvalidUtf8, TooDeep, TooLarge, DuplicateKey,
                              UnknownPlanVersion, SchemaValidationFailed, BrokerDispatchFailed)

struct Rejection
{
    Reason reason = Reason::MalformedJson;
    // The same words for the same fault, so that dead letters group. It quotes nothing from the plan.
    std::string detail;
    // Byte in the record, from 0.
    qint64 position = 0;
    // Empty unless the record names one.
    std::string planVersion;
};

} // namespace forebay
