#include "client/documents.h"

#include <QJsonDocument>

namespace forebay::client {

double thresholdOf(const QJsonObject& status, const QString& objective)
{
    for (const QJsonValue each : status["objectives"].toArray()) {
        if (each["name"] == objective)
            return each["threshold"].toDouble();
    }
    return 0;
}

Request statusRequest(Timestamp since)
{
    return {.path = "status", .query = {{"history_since_ms", QString::number(epochMillis(since))}}, .patience = 5s};
}

bool hasEnded(const QJsonObject& job)
{
    return job["status"] != "PENDING" && job["status"] != "RUNNING";
}

QByteArray exportLineOf(const QJsonValue& item)
{
    return item["payload_base64"].isNull()
               ? QByteArray()
               : QByteArray::fromBase64(item["payload_base64"].toString().toLatin1()) + '\n';
}

std::optional<QJsonObject> objectOfPairs(const QStringList& pairs)
{
    QJsonObject object;
    for (const QString& pair : pairs) {
        if (pair.indexOf('=') < 1)
            return std::nullopt;
        const QString text = pair.section('=', 1).trimmed();
        const QJsonArray parsed = QJsonDocument::fromJson('[' + text.toUtf8() + ']').array();
        const bool isJson = parsed.size() == 1 && !(parsed[0].isDouble() && text.size() > 15);
        object[pair.section('=', 0, 0).trimmed()] = isJson ? parsed[0] : QJsonValue(text);
    }
    return object;
}

} // namespace forebay::client
