#pragma once

#include <QByteArray>

#include <memory>
#include <optional>
#include <string>

namespace boost::json {
class value;
} // namespace boost::json

namespace forebay {

struct Violation
{
    // From the top, joined by dots. Names come from the schema; a name or index that only the plan has is "*".
    std::string path;
    // The envelope's own field in which it lies, if any.
    std::string field;
    std::string keyword;
    // Follows the path in a sentence: "must be an object".
    std::string rule;
};

// A compiled JSON Schema of draft 2020-12: every assertion and applicator but unevaluated*, with references inside the
// document. Of the formats only date-time is enforced. Thread-safe.
class Schema
{
public:
    // Throws a Failure that names the keyword and its place, if the schema is wrong or uses what is not supported.
    explicit Schema(const QByteArray& text);
    ~Schema();
    Q_DISABLE_COPY_MOVE(Schema)

    // How many levels of a value the schema can look at.
    int levels() const;
    // The first violation.
    // The effort is bounded by `bytes`, the size of the value's text; a value that needs more is a violation.
    std::optional<Violation> check(const boost::json::value& value, qint64 bytes) const;

private:
    struct Compiled;
    std::unique_ptr<Compiled> m_compiled;
};

} // namespace forebay
