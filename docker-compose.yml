# Copy deploy/example.env to .env and fill it in, then: docker compose up -d
# With the demo city: docker compose --profile demo up -d
name: landpulse

x-environment: &environment
  LANDPULSE_KAFKA: kafka:9092
  LANDPULSE_REDIS: redis://redis:6379
  LANDPULSE_REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in .env}
  LANDPULSE_SECRET: ${LANDPULSE_SECRET:?set it in .env}
  LANDPULSE_TOKEN: ${LANDPULSE_TOKEN:?set it in .env}
  LANDPULSE_HOST: 0.0.0.0
  # Compose passes on only what is named here. An empty value counts as none.
  LANDPULSE_READ_TOKEN: ${LANDPULSE_READ_TOKEN:-}
  LANDPULSE_ALLOWED_HOSTS: ${LANDPULSE_ALLOWED_HOSTS:-}
  LANDPULSE_ALLOWED_ORIGINS: ${LANDPULSE_ALLOWED_ORIGINS:-}
  LANDPULSE_BASEMAP: ${LANDPULSE_BASEMAP:-}
  LANDPULSE_MAP_NAME: ${LANDPULSE_MAP_NAME:-}
  LANDPULSE_PREFIX: ${LANDPULSE_PREFIX:-}
  LANDPULSE_PARTITIONS: ${LANDPULSE_PARTITIONS:-}
  LANDPULSE_MAX_BACKLOG: ${LANDPULSE_MAX_BACKLOG:-}
  LANDPULSE_CHECKPOINT_HOURS: ${LANDPULSE_CHECKPOINT_HOURS:-}
  LANDPULSE_KAFKA_SESSION_SECONDS: ${LANDPULSE_KAFKA_SESSION_SECONDS:-}
  LANDPULSE_WINDOW: ${LANDPULSE_WINDOW:-}
  LANDPULSE_CONFIRMED_WINDOW: ${LANDPULSE_CONFIRMED_WINDOW:-}
  LANDPULSE_CELL_SIZE: ${LANDPULSE_CELL_SIZE:-}
  LANDPULSE_CRS: ${LANDPULSE_CRS:-}
  LANDPULSE_TIMEZONE: ${LANDPULSE_TIMEZONE:-}
  LANDPULSE_TAXONOMY: ${LANDPULSE_TAXONOMY:-}
  LANDPULSE_FREEZE_MODELS: ${LANDPULSE_FREEZE_MODELS:-}

x-service: &service
  # No `image`: builds that run at once collide on a shared tag. The images share every layer.
  pull_policy: build
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment: *environment
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 15s
    timeout: 5s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.0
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
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A lone broker has no replica to stand in for its page cache.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 20s
      timeout: 15s
      start_period: 60s

  redis:
    image: redis:8.2.2
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  ingest:
    <<: *service
    command: [service, ingest, --port, "8000"]
    ports: ["127.0.0.1:8001:8000"]

  features:
    <<: *service
    command: [service, features, --port, "8000"]

  classifier:
    <<: *service
    command: [service, classifier, --port, "8000"]

  patterns:
    <<: *service
    command: [service, patterns, --port, "8000"]

  fusion:
    <<: *service
    command: [service, fusion, --port, "8000"]

  api:
    <<: *service
    command: [service, api, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]

  demo:
    <<: *service
    profiles: [demo]
    command: [demo, --feed]
    restart: on-failure
    healthcheck: {disable: true}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    configs: [{source: read-token, target: /run/landpulse-read-token}]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro", "grafana:/var/lib/grafana"]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s

configs:
  read-token:
    content: ${LANDPULSE_READ_TOKEN:-none}

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
