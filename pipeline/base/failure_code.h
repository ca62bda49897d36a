#pragma once

#include "base/enums.h"

// Each kind of Failure and of problem, with the name that the API, the commands and the log give it. Users' programs
// rely on the names. There are more than Boost.Describe can list.
#define FOREBAY_FAILURE_CODES(CODE)                                                                                    \
    CODE(Abandoned, "abandoned")                                                                                       \
    CODE(AmbiguousZone, "ambiguous_zone")                                                                              \
    CODE(BrokenCompression, "broken_compression")                                                                      \
    CODE(BrokenEncoding, "broken_encoding")                                                                            \
    CODE(BrokenForm, "broken_form")                                                                                    \
    CODE(BrokerUnavailable, "broker_unavailable")                                                                      \
    CODE(BrokerUnreachable, "broker_unreachable")                                                                      \
    CODE(Busy, "busy")                                                                                                 \
    CODE(CallbackTargetRefused, "callback_target_refused")                                                             \
    CODE(CannotStart, "cannot_start")                                                                                  \
    CODE(CryptoFailed, "crypto_failed")                                                                                \
    CODE(DamageReported, "damage_reported")                                                                            \
    CODE(DeadLettersFull, "dead_letters_full")                                                                         \
    CODE(DeliveryFailing, "delivery_failing")                                                                          \
    CODE(DiskFull, "disk_full")                                                                                        \
    CODE(DiskSmall, "disk_small")                                                                                      \
    CODE(DrainCancelled, "drain_cancelled")                                                                            \
    CODE(Draining, "draining")                                                                                         \
    CODE(EmbeddedBrokerFull, "embedded_broker_full")                                                                   \
    CODE(EmbeddedInUse, "embedded_in_use")                                                                             \
    CODE(EmptyBody, "empty_body")                                                                                      \
    CODE(EmptyFile, "empty_file")                                                                                      \
    CODE(FileDamaged, "file_damaged")                                                                                  \
    CODE(FileExists, "file_exists")                                                                                    \
    CODE(FileInUse, "file_in_use")                                                                                     \
    CODE(FileMissing, "file_missing")                                                                                  \
    CODE(FileTooLarge, "file_too_large")                                                                               \
    CODE(FirstToken, "first_token")                                                                                    \
    CODE(Forbidden, "forbidden")                                                                                       \
    CODE(GroupActive, "group_active")                                                                                  \
    CODE(GroupForbidden, "group_forbidden")                                                                            \
    CODE(HeadersTooLarge, "headers_too_large")                                                                         \
    CODE(IdempotencyKeyReused, "idempotency_key_reused")                                                               \
    CODE(IncompleteRequest, "incomplete_request")                                                                      \
    CODE(InternalError, "internal_error")                                                                              \
    CODE(Interrupted, "interrupted")                                                                                   \
    CODE(InvalidHeader, "invalid_header")                                                                              \
    CODE(InvalidRequest, "invalid_request")                                                                            \
    CODE(InvalidSchema, "invalid_schema")                                                                              \
    CODE(KeyMissing, "key_missing")                                                                                    \
    CODE(MalformedRequest, "malformed_request")                                                                        \
    CODE(MethodNotAllowed, "method_not_allowed")                                                                       \
    CODE(NameTaken, "name_taken")                                                                                      \
    CODE(NewerFormat, "newer_format")                                                                                  \
    CODE(NoAlertUrl, "no_alert_url")                                                                                   \
    CODE(NoGateway, "no_gateway")                                                                                      \
    CODE(NoToken, "no_token")                                                                                          \
    CODE(NoValidRecords, "no_valid_records")                                                                           \
    CODE(NotAGateway, "not_a_gateway")                                                                                 \
    CODE(NotConfirmed, "not_confirmed")                                                                                \
    CODE(NotEmbedded, "not_embedded")                                                                                  \
    CODE(NotEnvelopes, "not_envelopes")                                                                                \
    CODE(NotFound, "not_found")                                                                                        \
    CODE(NotMultipart, "not_multipart")                                                                                \
    CODE(NotOpen, "not_open")                                                                                          \
    CODE(OtherDatabase, "other_database")                                                                              \
    CODE(PartitionLeaderless, "partition_leaderless")                                                                  \
    CODE(PayloadDamaged, "payload_damaged")                                                                            \
    CODE(QueueSaturated, "queue_saturated")                                                                            \
    CODE(RateLimited, "rate_limited")                                                                                  \
    CODE(RecordTooLarge, "record_too_large")                                                                           \
    CODE(RecordsEvicted, "records_evicted")                                                                            \
    CODE(RepairFailing, "repair_failing")                                                                              \
    CODE(RequestTimeout, "request_timeout")                                                                            \
    CODE(RequestTooLarge, "request_too_large")                                                                         \
    CODE(SchemaBroken, "schema_broken")                                                                                \
    CODE(SchemaInFile, "schema_in_file")                                                                               \
    CODE(SpoolDamaged, "spool_damaged")                                                                                \
    CODE(SpoolFull, "spool_full")                                                                                      \
    CODE(Stalled, "stalled")                                                                                           \
    CODE(Stopping, "stopping")                                                                                         \
    CODE(StrandedRecords, "stranded_records")                                                                          \
    CODE(StorageDamaged, "storage_damaged")                                                                            \
    CODE(StorageFailing, "storage_failing")                                                                            \
    CODE(StoreUnavailable, "store_unavailable")                                                                        \
    CODE(TokenCommandFailing, "token_command_failing")                                                                 \
    CODE(TooFewPartitions, "too_few_partitions")                                                                       \
    CODE(TooFewReplicas, "too_few_replicas")                                                                           \
    CODE(TooManyRecords, "too_many_records")                                                                           \
    CODE(TopicCompacted, "topic_compacted")                                                                            \
    CODE(TopicForbidden, "topic_forbidden")                                                                            \
    CODE(TopicLimitLow, "topic_limit_low")                                                                             \
    CODE(TopicMissing, "topic_missing")                                                                                \
    CODE(TopicUnreadable, "topic_unreadable")                                                                          \
    CODE(Unauthorized, "unauthorized")                                                                                 \
    CODE(UnknownEncoding, "unknown_encoding")                                                                          \
    CODE(UnknownVariable, "unknown_variable")                                                                          \
    CODE(Unreachable, "unreachable")                                                                                   \
    CODE(UnreadableFile, "unreadable_file")                                                                            \
    CODE(UnsupportedFormat, "unsupported_format")                                                                      \
    CODE(UnusedPartitions, "unused_partitions")                                                                        \
    CODE(UploadsFull, "uploads_full")                                                                                  \
    CODE(Usage, "usage")                                                                                               \
    CODE(WorldReadable, "world_readable")                                                                              \
    CODE(WrongKey, "wrong_key")

namespace forebay {

#define FOREBAY_ENUMERATOR(enumerator, name) enumerator,
enum class FailureCode { FOREBAY_FAILURE_CODES(FOREBAY_ENUMERATOR) };
#undef FOREBAY_ENUMERATOR

const QStringList& namesOf(FailureCode code);

} // namespace forebay
