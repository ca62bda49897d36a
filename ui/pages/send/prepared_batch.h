#pragma once

#include "base/byte_source.h"

#include <QJsonObject>

namespace forebay::ui {

// What a paste or a file comes to: one request's worth of envelopes. Making one may take a moment.
struct PreparedBatch
{
    static constexpr qsizetype listedRows = 200;

    QByteArray body;
    // The start of the body, as far as `rows` go.
    QByteArray listedBody;
    // `line`, and `problem` for a plan that could not be read; any other has the `index` of its envelope.
    QList<QJsonObject> rows;
    qint64 envelopes = 0;
    qint64 unreadable = 0;
    bool hashFellBack = false;
    // Why there is nothing to send.
    QString failure;

    static PreparedBatch of(const std::function<ByteSourcePtr()>& open);
};

} // namespace forebay::ui
