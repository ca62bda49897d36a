#pragma once

#include <QString>

#include <array>
#include <string>

namespace forebay {

enum class Reason : quint8 {
    MalformedJson,
    InvalidUtf8,
    TooDeep,
    TooLarge,
    DuplicateKey,
    UnknownPlanVersion,
    SchemaValidationFailed,
    BrokerDispatchFailed,
};

constexpr std::array reasonNames = {"malformed_json",
                                    "invalid_utf8",
                                    "too_deep",
                                    "too_large",
                                    "duplicate_key",
                                    "unknown_plan_version",
                                    "schema_validation_failed",
                                    "broker_dispatch_failed"};

constexpr const char* nameOf(Reason reason)
{
    return reasonNames.at(size_t(reason));
}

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
