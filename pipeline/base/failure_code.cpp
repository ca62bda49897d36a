#include "base/failure_code.h"

namespace forebay {

const QStringList& namesOf(FailureCode /*code*/)
{
#define FOREBAY_NAME(enumerator, name) name,
    static constexpr std::array literals = {FOREBAY_FAILURE_CODES(FOREBAY_NAME)};
#undef FOREBAY_NAME
    static const QStringList names(literals.begin(), literals.end());
    return names;
}

} // namespace forebay
