#include "callbacks/callback_target.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/format.h"
#include "base/json.h"
#include "crypto/crypto.h"
#include "protocol/codec.h"

#include <QBitArray>
#include <QRegularExpression>

namespace forebay::callbacks {
namespace {

constexpr qsizetype urlLength = 2048;
constexpr qsizetype headersBytes = 8 * KiB;

std::string targetContext(const QString& jobId, const QString& url)
{
    return ("callback/" + jobId + '/' + url).toStdString();
}

std::optional<QByteArray> standardWebhooksKey(const QString& secret)
{
    const QLatin1String prefix("whsec_");
    if (!secret.startsWith(prefix))
        return secret.toUtf8();
    const auto key =
        QByteArray::fromBase64Encoding(secret.mid(prefix.size()).toUtf8(), QByteArray::AbortOnBase64DecodingErrors);
    return key ? std::optional(*key) : std::nullopt;
}

void checkUrl(const CallbackTarget& target, const Settings& settings)
{
    const QUrl url(target.url, QUrl::StrictMode);
    if (!url.isValid() || url.host().isEmpty() || url.port() == 0 ||
        (url.scheme() != "https" && url.scheme() != "http") || target.url.size() > urlLength)
        throw Failure::invalid("callback_url",
                               "callback_url must be an http or https URL of at most 2,048 characters.");
    if (!url.userInfo().isEmpty())
        throw Failure::invalid("callback_url", "callback_url is shown in lists, so it may hold no user or password. "
                                               "Put an Authorization header in callback_headers.");
    if (!TargetGuard(settings.callbackAllow).mightPermit(url, target.allowed))
        throw Failure(Status::Invalid, FailureCode::CallbackTargetRefused, TargetGuard::refusal(url), "callback_url");
}

void checkSecret(const QString& secret)
{
    if (const qsizetype length = secret.toUcs4().size(); length > 0 && (length < 8 || length > 512))
        throw Failure::invalid("callback_secret", "callback_secret must have 8 to 512 characters.");
    if (!standardWebhooksKey(secret))
        throw Failure::invalid("callback_secret",
                               "A callback_secret that starts with whsec_ must be followed by base64.");
}

void checkHeaders(const QJsonObject& headers)
{
    static const QRegularExpression token(R"(\A[-!#$%&'*+.^_`|~0-9A-Za-z]+\z)");
    static const QRegularExpression control(R"([\x00-\x1F\x7F-\x9F])");
    static const QStringList reserved = {"content-type",
                                         "x-flyquery-event",
                                         "x-flyquery-job-id",
                                         "x-flyquery-signature",
                                         "webhook-id",
                                         "webhook-timestamp",
                                         "webhook-signature",
                                         "host",
                                         "content-length",
                                         "transfer-encoding",
                                         "content-encoding",
                                         "connection",
                                         "keep-alive",
                                         "proxy-connection",
                                         "te",
                                         "trailer",
                                         "upgrade",
                                         "expect"};
    for (auto header = headers.begin(); header != headers.end(); ++header) {
        const auto refuse = [&](const QString& why) {
            return Failure::invalid("callback_headers", "callback_headers: \"" +
                                                            escapeControls(elided(header.key(), 64)) + "\" " + why +
                                                            ".");
        };
        if (!token.match(header.key()).hasMatch())
            throw refuse("is not a header's name");
        if (reserved.contains(header.key(), Qt::CaseInsensitive))
            throw refuse("is reserved: Forebay sets it, or it frames the request");
        if (!header->isString() || header->toString().contains(control))
            throw refuse("must have a string as its value, without control characters");
    }
    if (toJsonText(headers).size() > headersBytes)
        throw Failure::invalid("callback_headers", "callback_headers must come to 8 KiB at most.");
}

// How a receiver may echo a secret.
QSet<QByteArray> spellingsOf(const QString& secret)
{
    // Anything shorter would be found by chance, and garble the reply.
    if (secret.size() < 4)
        return {};
    const QByteArray inJson = toJsonText(secret).sliced(1).chopped(1);
    return {secret.toUtf8(), inJson, QByteArray(inJson).replace('/', "\\/"), QUrl::toPercentEncoding(secret),
            secret.toHtmlEscaped().toUtf8()};
}

} // namespace

std::optional<CallbackTarget> CallbackTarget::choose(const CallbackTarget& requested, const Settings& settings)
{
    checkSecret(requested.secret);
    checkHeaders(requested.headers);
    if (!requested.url.isEmpty()) {
        checkUrl(requested, settings);
        return requested;
    }
    if (settings.defaultCallbackUrl.isEmpty())
        return std::nullopt;
    return choose({{settings.defaultCallbackUrl, settings.defaultCallbackSecret, settings.defaultCallbackHeaders},
                   AllowedAddresses::Anywhere},
                  settings);
}

std::optional<CallbackTarget> CallbackTarget::forAlerts(const Settings& settings)
{
    if (settings.alertUrl.isEmpty())
        return std::nullopt;
    try {
        return choose({{settings.alertUrl, settings.alertSecret, settings.alertHeaders}, AllowedAddresses::Anywhere},
                      settings);
    } catch (const Failure& failure) {
        throw Failure::usage("The setting " + QString(failure.field()).replace("callback_", "alert_") +
                             " is wrong: " + failure.message().replace("callback_", "alert_"));
    }
}

QString CallbackTarget::storedUrlOf(const QString& url, const Sealer& sealer)
{
    if (!url.contains('?'))
        return url;
    return withoutQuery(url) + "?sealed=" + QString::fromLatin1(sealer.digest(view(url.toUtf8())).left(16).toHex());
}

QString CallbackTarget::storedAlertUrlOf(const QString& url, const Sealer& sealer)
{
    return storedUrlOf(QUrl(url).toString(QUrl::RemovePath | QUrl::RemoveQuery | QUrl::RemoveFragment) + "/?" + url,
                       sealer);
}

QByteArray CallbackTarget::sealFor(const QString& jobId, const QString& storedUrl, const Sealer& sealer) const
{
    return sealer.seal(view(protocol::encode<protocol::CallbackTarget>(*this)), targetContext(jobId, storedUrl));
}

std::optional<CallbackTarget> CallbackTarget::open(const QString& storedUrl, AllowedAddresses allowed,
                                                   const QByteArray& sealed, const QString& jobId, const Sealer& sealer)
{
    const std::optional<QByteArray> text = sealer.open(view(sealed), targetContext(jobId, storedUrl));
    if (!text)
        return std::nullopt;
    CallbackTarget target{protocol::decode<protocol::CallbackTarget>(*text), allowed};
    if (target.url.isEmpty()) // format 1 did not seal it
        target.url = storedUrl;
    return target;
}

QByteArray CallbackTarget::withoutSecrets(const QByteArray& text) const
{
    QStringList secrets = {secret};
    for (const QJsonValue value : headers)
        secrets << value.toString() << value.toString().section(' ', 1); // "Bearer" may be left off
    for (const QString& pair : url.section('?', 1).split('&')) {
        const QString value = pair.section('=', pair.contains('=') ? 1 : 0);
        secrets << value << QUrl::fromPercentEncoding(value.toUtf8());
    }
    // All are found first, since they may overlap, and one may be a part of the word that replaces another.
    QBitArray isSecret(text.size());
    for (const QString& value : std::as_const(secrets)) {
        for (const QByteArray& spelling : spellingsOf(value)) {
            for (qsizetype at = 0; (at = text.indexOf(spelling, at)) >= 0; ++at)
                isSecret.fill(true, at, at + spelling.size());
        }
    }
    QByteArray shown;
    for (qsizetype at = 0; at < text.size(); ++at) {
        if (!isSecret[at])
            shown += text[at];
        else if (at == 0 || !isSecret[at - 1])
            shown += "[hidden]";
    }
    return shown;
}

http::Headers signedHeaders(const CallbackTarget& target, const Payload& payload, Timestamp now)
{
    http::Headers headers = {{"User-Agent", "flyquery-callback/26"}};
    for (auto header = target.headers.begin(); header != target.headers.end(); ++header)
        headers.emplace_back(header.key().toLatin1(), header->toString().toUtf8());

    const QByteArray id = payload.id.toLatin1();
    const QByteArray seconds = QByteArray::number(epochMillis(now) / 1000);
    headers.insert(headers.end(), {{"Content-Type", "application/json"},
                                   {"X-Flyquery-Event", nameOf(payload.eventType).toLatin1()},
                                   {"X-Flyquery-Job-Id", payload.jobId.toLatin1()},
                                   {"webhook-id", id},
                                   {"webhook-timestamp", seconds}});
    if (!target.secret.isEmpty()) {
        const QByteArray key = standardWebhooksKey(target.secret).value_or(QByteArray());
        headers.emplace_back("X-Flyquery-Signature",
                             "sha256=" + hmacSha256(view(target.secret.toUtf8()), view(payload.body)).toHex());
        headers.emplace_back("webhook-signature",
                             "v1," + hmacSha256(view(key), view(id + '.' + seconds + '.' + payload.body)).toBase64());
    }
    return headers;
}

} // namespace forebay::callbacks
