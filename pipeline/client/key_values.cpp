#include "client/key_values.h"

#include <QJsonArray>
#include <QJsonDocument>

namespace forebay::client {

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
