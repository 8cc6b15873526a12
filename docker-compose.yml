# The whole stack, with a simulated plant. See docs/deploy.md.
name: line-monitor

x-service: &service
  restart: unless-stopped
  stop_grace_period: 60s
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates, which the default does not

x-monitor: &monitor
  <<: *service
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  environment: &environment
    MONITOR_BOOTSTRAP: kafka:19092
    MONITOR_HISTORY: /var/lib/line-monitor/history  # workers only learn from it that there is a history
  volumes:
    - &configuration ./monitor/demo/plant.toml:/etc/line-monitor/monitor.toml:ro
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    <<: *service
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    # Any KAFKA_ variable makes the image drop its own configuration, so this one must be whole.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 30s
      start_period: 2m

  # No published port and no container name, so that `--scale monitor=3` works.
  monitor:
    <<: *monitor
    command: [run, --config, /etc/line-monitor/monitor.toml]
    expose: ["6066"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:6066/health', timeout=8)"]
      interval: 15s
      timeout: 10s
      start_period: 2m

  # Anyone who reaches the port may look. To act takes a login: docker compose exec console monitor user NAME
  console:
    <<: *monitor
    command: [console, --bind, "0.0.0.0:8070", --anonymous, --config, /etc/line-monitor/monitor.toml]
    ports: ["127.0.0.1:8070:8070"]
    environment:
      <<: *environment
      MONITOR_CONSOLE_USERS: /var/lib/line-monitor/users
    volumes:
      - *configuration
      - console:/var/lib/line-monitor
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8070/health', timeout=8)"]
      interval: 15s
      timeout: 10s
      start_period: 2m

  simulator:
    <<: *monitor
    command: [simulate, --config, /etc/line-monitor/monitor.toml]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.13.3
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --storage.tsdb.retention.size=20GB
      - --web.external-url=http://localhost:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.34.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://localhost:9093
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  # Not read-only: Grafana 13.2 updates its Prometheus plugin inside the container as it starts.
  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Everything is provisioned, so there is no account at all, and whoever reaches the port may look.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
      # Without it, a quotation mark in a machine's name breaks the queries.
      GF_FEATURE_TOGGLES_ENABLE: prometheusSpecialCharsInLabelValues
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  kafka:
  console:
  prometheus:
  alertmanager:
