# Alerts for Forebay. They expect the scrape job to be named forebay. docs/runbook.md says what to do about each.
groups:
  - name: explain-ingestion-slo
    rules:
      - alert: GatewayDown
        expr: up{job="forebay"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: IngestionQueueSaturation
        expr: >
          pipeline_queue_depth / pipeline_queue_capacity > 0.85
          or sum without (status) (irate(pipeline_requests_refused_total{status="429"}[2m]))
          - irate(pipeline_requests_limited_total[2m]) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The intake queue of {{ $labels.instance }} is saturated, and senders are told to retry."
      - alert: IngestionValidationFailureRate
        expr: >
          rate(pipeline_validation_failure_total[2m])
          / (rate(pipeline_validation_failure_total[2m]) + rate(pipeline_validation_success_total[2m])) > 0.05
          and increase(pipeline_validation_failure_total[2m]) >= 10
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} rejects {{ $value | humanizePercentage }} of its records."
      - alert: IngestionFlushLatencyP99
        expr: >
          histogram_quantile(0.99, rate(ingest_flush_duration_seconds_bucket[2m])) > 0.15
          and ignoring (le) (increase(ingest_flush_duration_seconds_bucket{le="+Inf"}[2m])
          - ignoring (le) increase(ingest_flush_duration_seconds_bucket{le="0.15"}[2m])) >= 5
          unless max_over_time(pipeline_breaker_state[2m]) > 0
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "The broker takes {{ $value | humanizeDuration }} to acknowledge batches of {{ $labels.instance }}."
      - alert: StoreNearlyFull
        expr: pipeline_store_bytes / pipeline_store_max_bytes > 0.8
        labels: {severity: page}
        annotations:
          summary: "The store {{ $labels.store }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
      - alert: BreakerOpen
        expr: pipeline_breaker_state == 2
        labels: {severity: page}
        annotations:
          summary: "No broker answers {{ $labels.instance }}; its records wait in the spool."
      - alert: SpoolBacklogOld
        expr: pipeline_spool_oldest_age_seconds > 300
        labels: {severity: page}
        annotations:
          summary: "A record has waited {{ $value | humanizeDuration }} in the spool of {{ $labels.instance }}."
      # The second half catches what happened between a start and the first scrape.
      - alert: SpoolEvicting
        expr: >
          increase(pipeline_spool_evicted_total[15m]) > 0
          or (pipeline_spool_evicted_total > 0 unless pipeline_spool_evicted_total offset 15m)
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has dropped accepted records from its full spool."
      - alert: SpoolDamaged
        expr: pipeline_damage_reports{store="spool"} > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} found damage in its spool; `forebay damage` says what it cost."
      - alert: StoreDamaged
        expr: pipeline_damage_reports{store!="spool"} > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} found damage in its {{ $labels.store }}; `forebay damage` says what it cost."
      - alert: PipelineStalled
        expr: pipeline_stalled_seconds > 30
        labels: {severity: page}
        annotations:
          summary: "Work has waited {{ $value | humanizeDuration }} on {{ $labels.instance }} without moving."
      - alert: DeadLettersGrowing
        expr: >
          sum without (reason) (increase(pipeline_dead_letters_total[5m])) > 0
          and sum without (reason) (increase(pipeline_dead_letters_total[5m])) >= 10
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "{{ $labels.instance }} keeps getting records that it has to reject."
      - alert: PartitionSkew
        expr: pipeline_partition_skew > 3 and increase(pipeline_validation_success_total[5m]) >= 100
        labels: {severity: warn}
        annotations:
          summary: "One partition gets {{ $value | humanize }} times the mean from {{ $labels.instance }}."
      - alert: ConsumerLagGrowing
        expr: >
          sum without (partition) (pipeline_consumer_lag - pipeline_consumer_lag offset 5m) > 0
          and sum without (partition) (pipeline_consumer_lag) >= 100
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "The consumers that {{ $labels.instance }} watches keep falling behind."
      - alert: CallbackDead
        expr: callback_outbox_rows{status="DEAD"} > 0
        labels: {severity: warn}
        annotations:
          summary: "{{ $value }} callbacks have failed every attempt."
      - alert: SourceSilent
        expr: pipeline_sources_silent > 0
        labels: {severity: warn}
        annotations:
          summary: "{{ $value }} sources have sent nothing for longer than expected; `forebay sources` names them."
