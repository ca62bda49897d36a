#include "protocol/fields.h"

namespace forebay::protocol {

QByteArrayList wireNames(std::initializer_list<const char*> members)
{
    QByteArrayList names;
    for (const char* member : members)
        names += Spelling().apply(member).toLatin1();
    return names;
}

} // namespace forebay::protocol
