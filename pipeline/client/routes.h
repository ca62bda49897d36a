// A request for each route that the commands or the console use, under its operationId in schemas/openapi.json.
#pragma once

#include "client/request.h"
#include "protocol/access.h"
#include "protocol/dead_letters.h"
#include "protocol/incidents.h"
#include "protocol/intake.h"
#include "protocol/jobs.h"
#include "protocol/operations.h"
#include "protocol/records.h"
#include "protocol/schemas.h"
#include "protocol/sources.h"
#include "protocol/status.h"
#include "protocol/topics.h"

namespace forebay::client {

// Intake
Request<protocol::Receipt> sendPlans(const QByteArray& records, const QString& idempotencyKey);
Request<protocol::Validation> validatePlans(const QByteArray& records, const protocol::ValidationQuery& query = {});

// Dead letters
Request<protocol::DeadLetterList> listDeadLetters(const protocol::DeadLetterFilter& filter,
                                                  const protocol::PageQuery& page);
Request<protocol::DeadLetterGroupList> groupDeadLetters(const protocol::DeadLetterFilter& filter, protocol::GroupBy by,
                                                        const protocol::PageQuery& page);
Request<protocol::ExportPage> exportDeadLetters(const protocol::DeadLetterFilter& filter, qint64 after);
Request<protocol::DeadLetterWithHistory> readDeadLetter(const QString& id);
Request<NoValue> readPayload(const QString& id);
Request<protocol::Job> replayDeadLetters(const protocol::ReplayRequest& request);
Request<protocol::Receipt> resubmitDeadLetter(const QString& id, const QByteArray& edited);
Request<protocol::DiscardResult> discardDeadLetters(const protocol::LetterActionRequest& request);
Request<protocol::RestoreResult> restoreDeadLetters(const protocol::LetterActionRequest& request);
Request<protocol::PurgeResult> purgeDeadLetters(const protocol::LetterActionRequest& request);

// Jobs
Request<protocol::UploadReceipt> uploadFile(const QString& dataset, const QString& path,
                                            const protocol::UploadForm& form,
                                            std::function<void(qint64 sent, qint64 total)> onProgress = {});
Request<protocol::Job> createJob(const protocol::JobRequest& request);
Request<protocol::List<protocol::Job>> listJobs(const protocol::JobFilter& filter, const protocol::PageQuery& page);
Request<protocol::Job> readJob(const QString& id);
Request<protocol::List<protocol::JobEvent>> listJobEvents(const QString& id, const protocol::PageQuery& page);
Request<protocol::CancelResult> cancelJob(const QString& id);

// Callbacks
Request<protocol::CallbackList> listCallbacks(const protocol::CallbackFilter& filter, const protocol::PageQuery& page);
Request<protocol::List<protocol::CallbackAttempt>> listCallbackAttempts(const QString& id,
                                                                        const protocol::PageQuery& page);
Request<protocol::RedeliveryResult> redeliverCallbacks(const protocol::RedeliveryRequest& request);

// Topics
Request<protocol::FoundRecords> findRecords(const protocol::RecordSearch& search);
Request<protocol::Topic> readTopic(const QString& topic);
Request<protocol::RecordPage> readRecords(const QString& topic, int partition, const protocol::RecordQuery& query);
Request<protocol::ConsumerGroup> readGroup(const QString& topic, const QString& group);
Request<NoValue> commitGroup(const QString& topic, const QString& group, const protocol::CommitRequest& request);

// Schemas
Request<protocol::List<protocol::SchemaInfo>> listSchemas(const protocol::PageQuery& page);
Request<NoValue> readSchema(const QString& version);
Request<protocol::SchemaInfo> writeSchema(const QString& version, const QByteArray& text);

// Access
Request<protocol::List<protocol::Token>> listTokens(const protocol::PageQuery& page);
Request<protocol::CreatedToken> createToken(const protocol::TokenRequest& request);
Request<NoValue> revokeToken(const QString& idOrName);
Request<protocol::Identity> whoAmI();
Request<protocol::List<protocol::AuditEntry>> listAudit(const protocol::PageQuery& page);

// Sources
Request<protocol::List<protocol::Source>> listSources(const protocol::SourceFilter& filter,
                                                      const protocol::PageQuery& page);
Request<protocol::Source> changeSource(const QString& name, const protocol::SourceChange& change);
Request<protocol::List<protocol::Sampling>> listSampling(const protocol::PageQuery& page);
Request<protocol::SamplingRule> setSampling(const QString& queryHash, const protocol::SamplingRequest& request);
Request<NoValue> clearSampling(const QString& queryHash);

// Incidents
Request<protocol::List<protocol::Incident>> listIncidents(const protocol::IncidentFilter& filter,
                                                          const protocol::PageQuery& page);
Request<protocol::TestAlertReceipt> testAlert();

// Operations
Request<protocol::GatewayStatus> readStatus(Timestamp historySince);
Request<protocol::List<protocol::DamageReport>> listDamage(const protocol::PageQuery& page);
Request<protocol::AcknowledgeResult> acknowledgeDamage(const protocol::AcknowledgeRequest& request);
Request<protocol::StrandedStep> forwardEmbedded();
Request<protocol::StrandedStep> discardEmbedded();
Request<protocol::DrainProgress> readDrain();
Request<protocol::DrainState> startDrain();
Request<protocol::DrainState> cancelDrain();

} // namespace forebay::client
