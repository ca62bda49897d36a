# One gateway with Kafka and PostgreSQL, for a trial on one machine. See docs/deployment.md.
name: forebay

x-forebay: &forebay
  build:
    context: ..
    dockerfile: installer/Containerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # A gateway with database_url makes no key, since a fleet shares one.
  key:
    <<: *forebay
    entrypoint: [sh, -c, "test -e /etc/forebay/key || forebay key create /etc/forebay/key"]
    volumes:
      - config:/etc/forebay
      - data:/var/lib/forebay

  gateway:
    <<: *forebay
    restart: unless-stopped
    stop_grace_period: 15s
    depends_on:
      key: { condition: service_completed_successfully }
      kafka: { condition: service_started }
      postgres: { condition: service_healthy }
    environment:
      FOREBAY_KAFKA_BROKERS: kafka:9092
      FOREBAY_DATABASE_URL: postgresql://forebay:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgres/forebay
      # Plain HTTP, and so published on loopback only. Put a TLS proxy in front before you widen that.
      FOREBAY_BEHIND_TLS_PROXY: "true"
    ports:
      - 127.0.0.1:7480:7480
    volumes:
      - config:/etc/forebay
      - data:/var/lib/forebay

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: forebay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=forebay]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  config:
  data:
  kafka:
  postgres:
