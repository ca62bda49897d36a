// The body of every refusal, after RFC 9457.
#pragma once

#include "base/failure_code.h"
#include "protocol/fields.h"

namespace forebay::protocol {

struct FieldError
{
    FailureCode code{};
    QString path;
    QString message;
};
BOOST_DESCRIBE_STRUCT(FieldError, (), (code, path, message))

struct ErrorReply
{
    QString type;
    FailureCode code{};
    QString title;
    int status = 0;
    QString detail;
    std::vector<FieldError> errors;
};
BOOST_DESCRIBE_STRUCT(ErrorReply, (), (type, code, title, status, detail, errors))

} // namespace forebay::protocol
