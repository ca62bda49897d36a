#include "client/routes.h"

#include "crypto/ids.h"
#include "protocol/codec.h"

#include <QUrl>

namespace forebay::client {
namespace {

QString segment(const QString& text)
{
    return QString::fromLatin1(QUrl::toPercentEncoding(text));
}

template <typename T>
T decodeReply(const QByteArray& body)
{
    if constexpr (std::is_same_v<T, NoValue>)
        return {};
    else
        return protocol::decode<T>(body);
}

template <typename T>
Request<T> raw(const char* method, const QString& path, const QByteArray& body = {})
{
    return {{.method = method, .path = path, .body = body}, decodeReply<T>};
}

template <typename T, protocol::Message... Queries>
Request<T> get(const QString& path, const Queries&... queries)
{
    Request<T> request = raw<T>("GET", path);
    (request.query.insert(protocol::encodeQuery(queries)), ...);
    return request;
}

// For work that grows with the store.
template <typename T>
Request<T> withoutTimeout(Request<T> request)
{
    request.timeout = 0s;
    return request;
}

// For what a gateway answers at once, if it is there at all.
template <typename T>
Request<T> polled(Request<T> request)
{
    request.timeout = 5s;
    return request;
}

template <typename T, protocol::Message Body>
Request<T> post(const QString& path, const Body& body)
{
    return withoutTimeout(raw<T>("POST", path, protocol::encode(body)));
}

} // namespace

Request<protocol::Receipt> sendPlans(const QByteArray& records, const QString& idempotencyKey)
{
    auto request = raw<protocol::Receipt>("POST", "plans", records);
    if (!idempotencyKey.isEmpty())
        request.headers["Idempotency-Key"] = idempotencyKey.toLatin1();
    return request;
}

Request<protocol::Validation> validatePlans(const QByteArray& records, const protocol::ValidationQuery& query)
{
    auto request = raw<protocol::Validation>("POST", "plans:validate", records);
    request.query = protocol::encodeQuery(query);
    return request;
}

Request<protocol::DeadLetterList> listDeadLetters(const protocol::DeadLetterFilter& filter,
                                                  const protocol::PageQuery& page)
{
    return withoutTimeout(get<protocol::DeadLetterList>("dead-letters", filter, page));
}

Request<protocol::DeadLetterGroupList> groupDeadLetters(const protocol::DeadLetterFilter& filter, protocol::GroupBy by,
                                                        const protocol::PageQuery& page)
{
    return withoutTimeout(
        get<protocol::DeadLetterGroupList>("dead-letters/groups", filter, protocol::GroupQuery{by}, page));
}

Request<protocol::ExportPage> exportDeadLetters(const protocol::DeadLetterFilter& filter, qint64 after)
{
    return withoutTimeout(get<protocol::ExportPage>("dead-letters:export", filter, protocol::ExportQuery{after}));
}

Request<protocol::DeadLetterWithHistory> readDeadLetter(const QString& id)
{
    return get<protocol::DeadLetterWithHistory>("dead-letters/" + segment(id));
}

Request<NoValue> readPayload(const QString& id)
{
    return get<NoValue>("dead-letters/" + segment(id) + "/payload");
}

Request<protocol::Job> replayDeadLetters(const protocol::ReplayRequest& request)
{
    return post<protocol::Job>("dead-letters:replay", request);
}

Request<protocol::Receipt> resubmitDeadLetter(const QString& id, const QByteArray& edited)
{
    return raw<protocol::Receipt>("POST", "dead-letters/" + segment(id) + ":resubmit", edited);
}

Request<protocol::DiscardResult> discardDeadLetters(const protocol::LetterActionRequest& request)
{
    return post<protocol::DiscardResult>("dead-letters:discard", request);
}

Request<protocol::RestoreResult> restoreDeadLetters(const protocol::LetterActionRequest& request)
{
    return post<protocol::RestoreResult>("dead-letters:restore", request);
}

Request<protocol::PurgeResult> purgeDeadLetters(const protocol::LetterActionRequest& request)
{
    return post<protocol::PurgeResult>("dead-letters:purge", request);
}

Request<protocol::UploadReceipt> uploadFile(const QString& dataset, const QString& path,
                                            const protocol::UploadForm& form,
                                            std::function<void(qint64 sent, qint64 total)> onProgress)
{
    auto request = raw<protocol::UploadReceipt>("POST", "datasets/" + segment(dataset) + "/files:async");
    request.headers["Idempotency-Key"] = newUuid().toLatin1();
    request.upload = {path, protocol::encodeQuery(form), std::move(onProgress)};
    request.timeout = 5min;
    return request;
}

Request<protocol::Job> createJob(const protocol::JobRequest& request)
{
    return post<protocol::Job>("ingest-jobs", request);
}

Request<protocol::List<protocol::Job>> listJobs(const protocol::JobFilter& filter, const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::Job>>("ingest-jobs", filter, page);
}

Request<protocol::Job> readJob(const QString& id)
{
    return get<protocol::Job>("ingest-jobs/" + segment(id));
}

Request<protocol::List<protocol::JobEvent>> listJobEvents(const QString& id, const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::JobEvent>>("ingest-jobs/" + segment(id) + "/events", page);
}

Request<protocol::CancelResult> cancelJob(const QString& id)
{
    return withoutTimeout(raw<protocol::CancelResult>("POST", "ingest-jobs/" + segment(id) + ":cancel"));
}

Request<protocol::CallbackList> listCallbacks(const protocol::CallbackFilter& filter, const protocol::PageQuery& page)
{
    return get<protocol::CallbackList>("callbacks", filter, page);
}

Request<protocol::List<protocol::CallbackAttempt>> listCallbackAttempts(const QString& id,
                                                                        const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::CallbackAttempt>>("callbacks/" + segment(id) + "/attempts", page);
}

Request<protocol::RedeliveryResult> redeliverCallbacks(const protocol::RedeliveryRequest& request)
{
    return post<protocol::RedeliveryResult>("callbacks:redeliver", request);
}

Request<protocol::FoundRecords> findRecords(const protocol::RecordSearch& search)
{
    return get<protocol::FoundRecords>("records", search);
}

Request<protocol::Topic> readTopic(const QString& topic)
{
    return get<protocol::Topic>("topics/" + segment(topic));
}

Request<protocol::RecordPage> readRecords(const QString& topic, int partition, const protocol::RecordQuery& query)
{
    return get<protocol::RecordPage>(
        "topics/" + segment(topic) + "/partitions/" + QString::number(partition) + "/records", query);
}

Request<protocol::ConsumerGroup> readGroup(const QString& topic, const QString& group)
{
    return get<protocol::ConsumerGroup>("topics/" + segment(topic) + "/groups/" + segment(group));
}

Request<NoValue> commitGroup(const QString& topic, const QString& group, const protocol::CommitRequest& request)
{
    return raw<NoValue>("PUT", "topics/" + segment(topic) + "/groups/" + segment(group), protocol::encode(request));
}

Request<protocol::List<protocol::SchemaInfo>> listSchemas(const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::SchemaInfo>>("schemas", page);
}

Request<NoValue> readSchema(const QString& version)
{
    return get<NoValue>("schemas/" + segment(version));
}

Request<protocol::SchemaInfo> writeSchema(const QString& version, const QByteArray& text)
{
    return raw<protocol::SchemaInfo>("PUT", "schemas/" + segment(version), text);
}

Request<protocol::List<protocol::Token>> listTokens(const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::Token>>("tokens", page);
}

Request<protocol::CreatedToken> createToken(const protocol::TokenRequest& request)
{
    return post<protocol::CreatedToken>("tokens", request);
}

Request<NoValue> revokeToken(const QString& idOrName)
{
    return raw<NoValue>("DELETE", "tokens/" + segment(idOrName));
}

Request<protocol::Identity> whoAmI()
{
    return polled(get<protocol::Identity>("whoami"));
}

Request<protocol::List<protocol::AuditEntry>> listAudit(const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::AuditEntry>>("audit", page);
}

Request<protocol::List<protocol::Source>> listSources(const protocol::SourceFilter& filter,
                                                      const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::Source>>("sources", filter, page);
}

Request<protocol::Source> changeSource(const QString& name, const protocol::SourceChange& change)
{
    return raw<protocol::Source>("PATCH", "sources/" + segment(name), protocol::encode(change));
}

Request<protocol::List<protocol::Sampling>> listSampling(const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::Sampling>>("sampling", page);
}

Request<protocol::SamplingRule> setSampling(const QString& queryHash, const protocol::SamplingRequest& request)
{
    return raw<protocol::SamplingRule>("PUT", "sampling/" + segment(queryHash), protocol::encode(request));
}

Request<NoValue> clearSampling(const QString& queryHash)
{
    return raw<NoValue>("DELETE", "sampling/" + segment(queryHash));
}

Request<protocol::List<protocol::Incident>> listIncidents(const protocol::IncidentFilter& filter,
                                                          const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::Incident>>("incidents", filter, page);
}

Request<protocol::TestAlertReceipt> testAlert()
{
    return raw<protocol::TestAlertReceipt>("POST", "alerts:test");
}

Request<protocol::GatewayStatus> readStatus(Timestamp historySince)
{
    return polled(get<protocol::GatewayStatus>("status", protocol::StatusQuery{epochMillis(historySince)}));
}

Request<protocol::List<protocol::DamageReport>> listDamage(const protocol::PageQuery& page)
{
    return get<protocol::List<protocol::DamageReport>>("damage", page);
}

Request<protocol::AcknowledgeResult> acknowledgeDamage(const protocol::AcknowledgeRequest& request)
{
    return post<protocol::AcknowledgeResult>("damage:acknowledge", request);
}

Request<protocol::StrandedStep> forwardEmbedded()
{
    return withoutTimeout(raw<protocol::StrandedStep>("POST", "embedded:forward"));
}

Request<protocol::StrandedStep> discardEmbedded()
{
    return withoutTimeout(raw<protocol::StrandedStep>("POST", "embedded:discard"));
}

Request<protocol::DrainProgress> readDrain()
{
    return get<protocol::DrainProgress>("drain");
}

Request<protocol::DrainState> startDrain()
{
    return withoutTimeout(raw<protocol::DrainState>("POST", "drain"));
}

Request<protocol::DrainState> cancelDrain()
{
    return raw<protocol::DrainState>("DELETE", "drain");
}

} // namespace forebay::client
