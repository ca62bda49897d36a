#include "base/failure_code.h"

#include <algorithm>
#include <array>

namespace forebay {
namespace {

#define FOREBAY_NAME(enumerator, name) name,
constexpr std::array failureCodeNames = {"unknown", FOREBAY_FAILURE_CODES(FOREBAY_NAME)};
#undef FOREBAY_NAME

} // namespace

QString nameOf(FailureCode code)
{
    return failureCodeNames.at(size_t(code));
}

FailureCode failureCodeNamed(const QString& name)
{
    const auto* found = std::ranges::find(failureCodeNames, name);
    return found == failureCodeNames.end() ? FailureCode::Unknown : FailureCode(found - failureCodeNames.begin());
}

} // namespace forebay
