#include "client/api_client.h"

#include "base/files.h"
#include "base/format.h"
#include "config/proxy.h"
#include "crypto/tokens.h"
#include "protocol/codec.h"
#include "protocol/error.h"
#include "protocol/operations.h"

#include <QCoreApplication>
#include <QEventLoop>
#include <QFileInfo>
#include <QHttpMultiPart>
#include <QNetworkReply>
#include <QTimer>

namespace forebay::client {
namespace {

QUrl urlOf(QUrl base, const QString& path, const protocol::Query& query)
{
    base.setPath(base.path(QUrl::FullyEncoded) + path, QUrl::TolerantMode);
    QStringList pairs;
    for (auto item = query.cbegin(); item != query.cend(); ++item)
        pairs += item.key() + '=' + QString::fromLatin1(QUrl::toPercentEncoding(*item));
    if (!pairs.isEmpty())
        base.setQuery(pairs.join('&'));
    return base;
}

QHttpMultiPart* formOf(const Upload& upload, QFile* file)
{
    auto* form = new QHttpMultiPart(QHttpMultiPart::FormDataType);
    for (auto field = upload.fields.cbegin(); field != upload.fields.cend(); ++field) {
        QHttpPart part;
        part.setRawHeader("Content-Disposition", "form-data; name=\"" + field.key().toUtf8() + '"');
        part.setBody(field->toUtf8());
        form->append(part);
    }
    QHttpPart part;
    part.setRawHeader(
        "Content-Disposition",
        R"(form-data; name="file"; filename=")" +
            escapeControls(QFileInfo(upload.path).fileName()).replace('\\', '_').replace('"', "\\\"").toUtf8() + '"');
    part.setBodyDevice(file);
    file->setParent(form);
    form->append(part);
    return form;
}

const char* hintFor(const QNetworkReply& reply, const Endpoint& endpoint)
{
    if (reply.error() == QNetworkReply::RemoteHostClosedError && endpoint.url.scheme() == "http")
        return " If it serves TLS, use https://.";
    if (reply.error() != QNetworkReply::SslHandshakeFailedError)
        return "";
    if (reply.sslConfiguration().peerCertificateChain().isEmpty())
        return " If it serves plain HTTP, use http://.";
    return endpoint.caFile.isEmpty() ? " If its certificate is from an authority of your own, give --ca-file."
                                     : " Check that --ca-file holds the authority that signed its certificate, in PEM.";
}

RawReply failedReply(Failure failure)
{
    return {.failure = std::move(failure)};
}

} // namespace

ApiClient::ApiClient(Endpoint endpoint, QObject* parent)
    : QObject(parent),
      m_endpoint(std::move(endpoint)),
      m_network(new QNetworkAccessManager(this)),
      m_base(m_endpoint.url),
      m_token(m_endpoint.token)
{
    m_network->setRedirectPolicy(QNetworkRequest::ManualRedirectPolicy);
    m_network->setProxy(networkProxyFor(m_base));
}

void ApiClient::sendRaw(const RawRequest& request, QObject* context, RawHandler done)
{
    if (!m_token.isEmpty()) {
        transmit(request, urlOf(m_base, "/api/v1/" + request.path, request.query), context, std::move(done));
        return;
    }
    m_waiting.push_back({request, context, std::move(done)});
    if (m_waiting.size() == 1)
        challenge();
}

void ApiClient::challenge()
{
    // A name could lead elsewhere the next time, so the proof is asked of an address, which is then kept to.
    QUrl asked = m_endpoint.url;
    if (asked.host() == "localhost" && asked.scheme() == "http")
        asked.setHost("127.0.0.1");
    const QString nonce = newToken();
    transmit({}, urlOf(asked, "/healthz", protocol::encodeQuery(protocol::HealthQuery{nonce})), this,
             [this, nonce, asked](const RawReply& reply) { checkProof(reply, nonce, asked); });
}

void ApiClient::checkProof(const RawReply& reply, const QString& nonce, const QUrl& asked)
{
    // Under TLS, the certificate has already said who localhost is.
    QUrl proven = asked;
    if (proven.host() == "localhost")
        proven.setHost("127.0.0.1");
    for (const QString& token : m_endpoint.foundTokens) {
        if (protocol::decode<protocol::Health>(reply.body).proof == proofOfToken(token, nonce, proven.toString())) {
            m_token = token;
            m_base = asked;
        }
    }
    const Failure noToken(Status::Unauthorized, FailureCode::NoToken,
                          "There is no token for " + m_endpoint.url.toString() +
                              ". Set FOREBAY_TOKEN; a token found on disk goes only to the gateway that made it.");
    for (const Waiting& waiting : std::exchange(m_waiting, {})) {
        if (waiting.context && m_token.isEmpty())
            waiting.done(failedReply(reply.status == 0 ? reply.failure.value_or(noToken) : noToken));
        else if (waiting.context)
            sendRaw(waiting.request, waiting.context, waiting.done);
    }
}

void ApiClient::transmit(const RawRequest& request, const QUrl& url, QObject* context, RawHandler done)
{
    QNetworkRequest prepared(url);
    prepared.setAttribute(QNetworkRequest::Http2AllowedAttribute, false);
    prepared.setTransferTimeout(int(request.timeout.count()));
    prepared.setRawHeader("User-Agent", "forebay/" FOREBAY_VERSION);
    if (!m_token.isEmpty())
        prepared.setRawHeader("Authorization", "Bearer " + m_token.simplified().toUtf8());
    if (!m_endpoint.tenant.isEmpty())
        prepared.setRawHeader("X-Tenant-Id", m_endpoint.tenant.simplified().toUtf8());
    for (auto header = request.headers.cbegin(); header != request.headers.cend(); ++header)
        prepared.setRawHeader(header.key(), header->simplified());

    try {
        QNetworkReply* reply = start(request, prepared);
        connect(context, &QObject::destroyed, reply, [reply] {
            reply->disconnect();
            reply->abort();
            reply->deleteLater();
        });
        connect(reply, &QNetworkReply::finished, context, [this, reply, done = std::move(done)] {
            reply->deleteLater();
            done(read(*reply));
        });
    } catch (const Failure& failure) {
        QTimer::singleShot(0, context, [done = std::move(done), failure] {
            done(failedReply(failure));
        }); // NOLINT(bugprone-use-after-move): start() threw first
    }
}

QNetworkReply* ApiClient::start(const RawRequest& request, QNetworkRequest prepared)
{
    const bool secure = prepared.url().scheme() == "https";
    if (secure && !m_endpoint.caFile.isEmpty()) {
        QSslConfiguration tls = QSslConfiguration::defaultConfiguration();
        tls.setCaCertificates(QSslCertificate::fromData(readFile(m_endpoint.caFile)));
        prepared.setSslConfiguration(tls);
    }

    QNetworkReply* reply = nullptr;
    if (request.upload) {
        auto file = std::make_unique<QFile>(request.upload->path);
        if (!file->open(QFile::ReadOnly) || file->isSequential())
            throw Failure(Status::BadRequest, FailureCode::UnreadableFile,
                          "Cannot upload " + escapeControls(file->fileName()) + ": " +
                              (file->isOpen() ? "it is not a regular file" : file->errorString()) + ".");
        QHttpMultiPart* form = formOf(*request.upload, file.release());
        reply = m_network->post(prepared, form);
        form->setParent(reply);
        if (request.upload->onProgress)
            connect(reply, &QNetworkReply::uploadProgress, reply, request.upload->onProgress);
    } else if (request.method == "GET") {
        reply = m_network->get(prepared);
    } else {
        prepared.setHeader(QNetworkRequest::ContentTypeHeader, "application/json");
        reply = m_network->sendCustomRequest(prepared, request.method, request.body);
    }

    if (secure && !m_endpoint.pinnedCertificateFile.isEmpty()) {
        connect(reply, &QNetworkReply::sslErrors, reply, [this, reply] {
            QFile pinned(m_endpoint.pinnedCertificateFile);
            const QSslCertificate shown = reply->sslConfiguration().peerCertificate();
            if (pinned.open(QFile::ReadOnly) && !shown.isNull() && shown == QSslCertificate(&pinned))
                reply->ignoreSslErrors();
        });
    }
    return reply;
}

RawReply ApiClient::read(QNetworkReply& reply)
{
    RawReply result{reply.attribute(QNetworkRequest::HttpStatusCodeAttribute).toInt(),
                    reply.isOpen() ? reply.readAll() : QByteArray(), std::nullopt,
                    std::chrono::seconds(reply.rawHeader("Retry-After").toInt())};
    const QString type = reply.header(QNetworkRequest::ContentTypeHeader).toString();
    const QString where = m_endpoint.url.toString();
    // Below this lie the errors of the connection, which may break in the middle of a reply.
    if (reply.error() != QNetworkReply::NoError && reply.error() < QNetworkReply::ProxyConnectionRefusedError) {
        const bool untrusted = reply.error() == QNetworkReply::SslHandshakeFailedError;
        const QString why =
            reply.error() == QNetworkReply::OperationCanceledError ? "it does not answer" : reply.errorString();
        result = failedReply({untrusted ? Status::Unauthorized : Status::Unreachable, FailureCode::Unreachable,
                              "Cannot reach " + where + ": " + why + '.' + hintFor(reply, m_endpoint)});
        m_token = m_endpoint.token; // whatever listens there next must prove itself anew
    } else if (type.startsWith("application/problem+json")) {
        const auto error = protocol::decode<protocol::ErrorReply>(result.body);
        result.failure = Failure(Status(result.status), error.code, error.detail);
    } else if ((result.status / 100 != 2 && result.status != int(Status::Invalid)) ||
               (result.status != 204 && !type.startsWith("application/"))) {
        result.failure = Failure(Status(result.status), FailureCode::NotAGateway,
                                 QString("%1 answered %2, and not as a gateway would.").arg(where).arg(result.status));
    }
    return result;
}

RawReply ApiClient::waitRaw(const RawRequest& request)
{
    RawReply result = failedReply({Status::Unreachable, FailureCode::Interrupted, "The request was interrupted."});
    QEventLoop loop;
    sendRaw(request, &loop, [&](const RawReply& reply) {
        result = reply;
        loop.quit();
    });
    loop.exec();
    // Outside a loop of its own nothing else would delete the finished reply.
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    return result;
}

} // namespace forebay::client
