#pragma once

#include "gate/gate.h"
#include "http/message.h"
#include "spool/record.h"

namespace forebay::api {

// A request's body as UTF-8 text, which replaces it if it was compressed. Throws a Failure for an unknown encoding,
// broken compression, or more than a request may hold.
std::string_view decodeBody(http::Request& request);

// The records of one body, judged.
struct JudgedBody
{
    std::vector<Record> records;
    std::vector<qint64> lines;
    qint64 rejected = 0;

    // Throws a Failure if there is no record, or too many.
    static JudgedBody of(std::string_view text, SchemaSetPtr schemas, const RecordId& seed, const Origin& origin);

    int status() const;
    // `more` is JSON text for further members, each with a comma before it. Ids are given only for what is `stored`.
    QByteArray reply(bool stored, const QByteArray& more = {}) const;
    QByteArray replyWith(const QByteArray& rejections, const QByteArray& more = {}) const;
};

QJsonObject toJson(const Rejection& rejection);

} // namespace forebay::api
