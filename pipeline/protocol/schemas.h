// The versions of the envelope.
#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

// A later one wins over an earlier. A draft is never listed.
BOOST_DEFINE_ENUM_CLASS(SchemaSource, BuiltIn, Stored, File, Draft)

struct SchemaInfo
{
    QString version;
    SchemaSource source{};
    bool inForce = false;
    Nullable<QString> error;
};
BOOST_DESCRIBE_STRUCT(SchemaInfo, (), (version, source, inForce, error))

} // namespace forebay::protocol
