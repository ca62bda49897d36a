#pragma once

#include <QVariant>

namespace forebay {

// The rows of one statement. Destroying it ends the statement.
class Cursor
{
public:
    Cursor() = default;
    virtual ~Cursor() = default;
    Q_DISABLE_COPY_MOVE(Cursor)

    // Throws a Failure.
    virtual bool next() = 0;
    // Null for NULL. A time is its milliseconds since 1970.
    virtual QVariant value(int column) const = 0;
};

} // namespace forebay
