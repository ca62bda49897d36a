#include "commands/send_options.h"

#include "base/bytes.h"
#include "crypto/ids.h"

namespace forebay::commands {

std::vector<Option> wrappingOptions()
{
    return {{"mask", "", "Replace every literal with ?, and leave out bind values and comments"},
            {"host", "NAME", "The database server's name, in place of what the log says"},
            {"database", "NAME", "The database's name, in place of what the log says"},
            {"label", "KEY=VALUE", "A label for all that is wrapped; repeatable"},
            {"query-hash", "HEX", "The fingerprint for all that is wrapped"},
            {"log-prefix", "PREFIX", "The server's log_line_prefix, where user and database cannot be told without it"},
            {"log-timezone", "ZONE", "The server's log_timezone, where the log's own abbreviation is ambiguous"},
            {"form", "FORM", "envelopes or raw, for input that could be either"}};
}

capture::WrapOptions wrapOptionsOf(const Invocation& invocation)
{
    capture::WrapOptions options{invocation.value("query-hash").toLower()};
    if (invocation.has("query-hash") && QueryHash(view(options.queryHash.toUtf8())).isEmpty())
        throw Failure::usage("--query-hash must be 16 to 64 hexadecimal digits.");
    const QTimeZone zone =
        invocation.has("log-timezone") ? QTimeZone(invocation.value("log-timezone").toUtf8()) : QTimeZone();
    if (invocation.has("log-timezone") && !zone.isValid())
        throw Failure::usage("--log-timezone must be a zone's name, such as Europe/Dublin.");
    options.logPrefixes = std::make_shared<capture::LogPrefixReader>(zone, invocation.value("log-prefix"));
    options.origin = {.host = invocation.filter<QString>("host"), .database = invocation.filter<QString>("database")};
    options.masksLiterals = invocation.has("mask");
    for (const QString& label : invocation.values("label")) {
        if (label.indexOf('=') < 1)
            throw Failure::usage("--label takes KEY=VALUE.");
        options.labels[label.section('=', 0, 0)] = label.section('=', 1);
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
