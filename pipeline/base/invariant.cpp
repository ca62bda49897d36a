#include "base/invariant.h"

#include <QtGlobal>

#include <functional>
#include <optional>
#include <stdexcept>
#include <variant>

namespace forebay {
namespace {

template <typename... Kinds>
bool isOneOf(const std::exception& caught)
{
    return (dynamic_cast<const Kinds*>(&caught) || ...);
}

} // namespace

void requireInvariant(bool holds, const char* otherwise)
{
    if (!holds)
        throw std::logic_error(otherwise);
}

void abortInTestsIfBug(const std::exception& caught)
{
    if (qEnvironmentVariableIsSet("TEST_INVARIANTS") &&
        isOneOf<std::logic_error, std::bad_optional_access, std::bad_variant_access, std::bad_function_call>(caught))
        qFatal("Broken invariant: %s", caught.what());
}

} // namespace forebay
