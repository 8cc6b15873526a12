# The same stack beside a plant's own broker. deploy/plant, or the folder PLANT, holds monitor.toml and the files it names.
#   docker compose -f docker-compose.yml -f deploy/own-broker.yml up -d --build
name: line-monitor-plant  # volumes of its own, with no simulated history

services:
  kafka:
    profiles: [simulated]
  simulator:
    profiles: [simulated]
  monitor:
    depends_on: !reset {}
    # A key with no value is passed on from the shell, if it is set there.
    environment: &from_shell
      MONITOR_BOOTSTRAP:
      MONITOR_USERNAME:
      MONITOR_PASSWORD:
      MONITOR_KEY_PASSWORD:
      MONITOR_REGISTRY_PASSWORD:
    volumes: !override
      - &plant
        type: bind
        source: ${PLANT:-./deploy/plant}
        target: /etc/line-monitor
        read_only: true
        bind:
          create_host_path: false
  console:
    depends_on: !reset {}
    environment: *from_shell
    volumes: !override
      - *plant
      - console:/var/lib/line-monitor
