#include "commands/send_options.h"

#include "base/bytes.h"
#include "crypto/ids.h"

namespace forebay::commands {

capture::WrapOptions wrapOptionsOf(const Invocation& invocation)
{
    capture::WrapOptions options{invocation.value("query-hash").toLower()};
    if (invocation.has("query-hash") && QueryHash(view(options.queryHash.toUtf8())).isEmpty())
        throw Failure::usage("--query-hash must be 16 to 64 hexadecimal digits.");
    if (invocation.has("log-timezone")) {
        const QTimeZone zone(invocation.value("log-timezone").toUtf8());
        if (!zone.isValid())
            throw Failure::usage("--log-timezone must be a zone's name, such as Europe/Dublin.");
        options.logPrefixes = std::make_shared<capture::LogPrefixReader>(zone);
    }
    return options;
}

capture::EnvelopeReader::Form formNamedBy(const Invocation& invocation)
{
    using Form = capture::EnvelopeReader::Form;
    const QString named = invocation.value("form");
    if (!named.isEmpty() && named != "envelopes" && named != "raw")
        throw Failure::usage("--form must be envelopes or raw.");
    return named.isEmpty() ? Form::Detect : named == "raw" ? Form::Raw : Form::Envelopes;
}

} // namespace forebay::commands
