#include "client/wording.h"

#include "core/format.h"

#include <QJsonDocument>

namespace forebay::client {

QList<Trouble> troublesIn(const QJsonObject& status)
{
    using Gravity = Trouble::Gravity;
    QList<Trouble> troubles;
    const auto isExplained = [&](const QString& cause) {
        return std::ranges::find(troubles, cause, &Trouble::cause) != troubles.end();
    };
    for (const QJsonValue objective : status["objectives"].toArray()) {
        const bool breached = objective["state"] == "breached";
        const QString cause = objective["cause"].toString();
        if (breached || (objective["state"] == "pending" && !isExplained(cause))) {
            const bool repeats = isExplained(cause);
            troubles += {!breached                         ? Gravity::Notice
                         : objective["severity"] == "page" ? Gravity::Urgent
                                                           : Gravity::Warning,
                         objective["name"].toString(), objective["summary"].toString(), repeats ? QString() : cause,
                         repeats ? QString() : objective["next_step"].toString()};
        }
    }
    for (const QJsonValue problem : status["problems"].toArray()) {
        const QString what = problem["what"].toString();
        const auto told = std::ranges::find(troubles, what, &Trouble::cause);
        const Gravity gravity = problem["blocking"].toBool() ? Gravity::Urgent : Gravity::Warning;
        if (told == troubles.end())
            troubles += {gravity, problem["code"].toString(), what, {}, problem["remedy"].toString()};
        else
            told->gravity = std::min(told->gravity, gravity);
    }
    std::ranges::stable_sort(troubles, {}, &Trouble::gravity);
    return troubles;
}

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

QJsonValue valueOfTyped(const QString& text)
{
    const QJsonArray parsed = QJsonDocument::fromJson('[' + text.toUtf8() + ']').array();
    return parsed.size() == 1 && !(parsed[0].isDouble() && text.size() > 15) ? parsed[0] : QJsonValue(text);
}

QString describeProgress(const QJsonObject& job)
{
    const QJsonValue progress = job["progress"];
    if (!progress["phase"].isString())
        return "waiting for its turn";
    const qint64 done = progress["done"].toInteger();
    const qint64 total = progress["total"].toInteger();
    return progress["phase"].toString() + ", " +
           (progress["unit"] == "bytes" ? formatBytes(done) + " of " + formatBytes(total)
                                        : formatCount(done) + " of " + formatCount(total));
}

QString describeResult(const QJsonObject& job)
{
    const QJsonObject result = job["result_json"].toObject();
    QStringList parts;
    for (const QString name : {"replayed", "failed", "accepted", "rejected", "would_pass", "would_fail"}) {
        if (result.contains(name))
            parts += formatCount(result[name].toInteger()) + ' ' +
                     (name == "failed" ? "failed again" : QString(name).replace('_', ' '));
    }
    return result.contains("message") ? result["message"].toString() : parts.join(", ");
}

} // namespace forebay::client
