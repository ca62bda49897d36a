// The structs of each operation in schemas/openapi.json. A new route gets a line here.
#pragma once

#include "client/routes.h"
#include "protocol/records.h"
#include "unit/protocol_shape.h"

namespace forebay::protocol {

struct OperationShapes
{
    std::vector<test::Shape> query;
    std::optional<test::Shape> body;
    std::optional<test::Shape> reply;
};

inline std::map<QString, OperationShapes> shapesByOperation()
{
    using test::shapeOf;
    return {
        {"sendPlans", {.reply = shapeOf<Receipt>()}},
        {"validatePlans", {.query = {shapeOf<ValidationQuery>()}, .reply = shapeOf<Validation>()}},
        {"listDeadLetters",
         {.query = {shapeOf<DeadLetterFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<DeadLetterList>()}},
        {"groupDeadLetters",
         {.query = {shapeOf<DeadLetterFilter>(), shapeOf<GroupQuery>(), shapeOf<PageQuery>()},
          .reply = shapeOf<DeadLetterGroupList>()}},
        {"exportDeadLetters",
         {.query = {shapeOf<DeadLetterFilter>(), shapeOf<ExportQuery>()}, .reply = shapeOf<ExportPage>()}},
        {"readDeadLetter", {.reply = shapeOf<DeadLetterWithHistory>()}},
        {"replayDeadLetters", {.body = shapeOf<ReplayRequest>(), .reply = shapeOf<Job>()}},
        {"resubmitDeadLetter", {.reply = shapeOf<Receipt>()}},
        {"discardDeadLetters", {.body = shapeOf<LetterActionRequest>(), .reply = shapeOf<DiscardResult>()}},
        {"restoreDeadLetters", {.body = shapeOf<LetterActionRequest>(), .reply = shapeOf<RestoreResult>()}},
        {"purgeDeadLetters", {.body = shapeOf<LetterActionRequest>(), .reply = shapeOf<PurgeResult>()}},
        {"uploadFile", {.reply = shapeOf<UploadReceipt>()}},
        {"createJob", {.body = shapeOf<JobRequest>(), .reply = shapeOf<Job>()}},
        {"listJobs", {.query = {shapeOf<JobFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<List<Job>>()}},
        {"readJob", {.reply = shapeOf<Job>()}},
        {"listJobEvents", {.query = {shapeOf<PageQuery>()}, .reply = shapeOf<List<JobEvent>>()}},
        {"cancelJob", {.reply = shapeOf<CancelResult>()}},
        {"listFiles", {.query = {shapeOf<FileFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<List<File>>()}},
        {"listJobCallbacks",
         {.query = {shapeOf<JobCallbackFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<CallbackList>()}},
        {"listCallbacks",
         {.query = {shapeOf<CallbackFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<CallbackList>()}},
        {"listCallbackAttempts", {.query = {shapeOf<PageQuery>()}, .reply = shapeOf<List<CallbackAttempt>>()}},
        {"redeliverCallback", {.reply = shapeOf<Callback>()}},
        {"redeliverCallbacks", {.body = shapeOf<RedeliveryRequest>(), .reply = shapeOf<RedeliveryResult>()}},
        {"readTopic", {.reply = shapeOf<Topic>()}},
        {"findRecords", {.query = {shapeOf<RecordSearch>()}, .reply = shapeOf<FoundRecords>()}},
        {"readRecords", {.query = {shapeOf<RecordQuery>()}, .reply = shapeOf<RecordPage>()}},
        {"readGroup", {.reply = shapeOf<ConsumerGroup>()}},
        {"commitGroup", {.body = shapeOf<CommitRequest>()}},
        {"listSchemas", {.query = {shapeOf<PageQuery>()}, .reply = shapeOf<List<SchemaInfo>>()}},
        {"writeSchema", {.reply = shapeOf<SchemaInfo>()}},
        {"listTokens", {.query = {shapeOf<PageQuery>()}, .reply = shapeOf<List<Token>>()}},
        {"createToken", {.body = shapeOf<TokenRequest>(), .reply = shapeOf<CreatedToken>()}},
        {"whoAmI", {.reply = shapeOf<Identity>()}},
        {"listAudit", {.query = {shapeOf<AuditFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<List<AuditEntry>>()}},
        {"listDamage", {.query = {shapeOf<PageQuery>()}, .reply = shapeOf<List<DamageReport>>()}},
        {"acknowledgeDamage", {.body = shapeOf<AcknowledgeRequest>(), .reply = shapeOf<AcknowledgeResult>()}},
        {"listSources", {.query = {shapeOf<SourceFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<List<Source>>()}},
        {"changeSource", {.body = shapeOf<SourceChange>(), .reply = shapeOf<Source>()}},
        {"listSampling", {.query = {shapeOf<PageQuery>()}, .reply = shapeOf<List<Sampling>>()}},
        {"setSampling", {.body = shapeOf<SamplingRequest>(), .reply = shapeOf<SamplingRule>()}},
        {"listIncidents",
         {.query = {shapeOf<IncidentFilter>(), shapeOf<PageQuery>()}, .reply = shapeOf<List<Incident>>()}},
        {"testAlert", {.reply = shapeOf<TestAlertReceipt>()}},
        {"readHealth", {.query = {shapeOf<HealthQuery>()}, .reply = shapeOf<Health>()}},
        {"readReadiness", {.reply = shapeOf<Readiness>()}},
        {"readStatus", {.query = {shapeOf<StatusQuery>()}, .reply = shapeOf<GatewayStatus>()}},
        {"forwardEmbedded", {.reply = shapeOf<StrandedStep>()}},
        {"discardEmbedded", {.reply = shapeOf<StrandedStep>()}},
        {"readDrain", {.reply = shapeOf<DrainProgress>()}},
        {"startDrain", {.reply = shapeOf<DrainState>()}},
        {"cancelDrain", {.reply = shapeOf<DrainState>()}},
        // These have no JSON of Forebay's own.
        {"readPayload", {}},
        {"deleteFile", {}},
        {"forgetGroup", {}},
        {"readSchema", {}},
        {"revokeToken", {}},
        {"clearSampling", {}},
        {"readMetrics", {}},
        {"readOpenApi", {}},
    };
}

} // namespace forebay::protocol
