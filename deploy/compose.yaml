# docs/deployment.md says how to start this, and which secrets deploy/.env must hold.
name: querist

x-querist: &querist
  build: ..
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on: [redis]

x-environment: &environment
  QUERIST_SECRET_KEY: ${QUERIST_SECRET_KEY:?put it in deploy/.env}
  QUERIST_REDIS_URL: redis://:${REDIS_PASSWORD:?put it in deploy/.env}@redis:6379/0

services:
  api:
    <<: *querist
    command: [api]
    environment:
      <<: *environment
      QUERIST_API_KEY: ${QUERIST_API_KEY:?put it in deploy/.env}
      QUERIST_PUBLIC_URL: ${QUERIST_PUBLIC_URL:-}
      QUERIST_ALLOWED_ORIGINS: ${QUERIST_ALLOWED_ORIGINS:-}
      QUERIST_REDIS_DIR: /redis
    volumes: ["redis:/redis:ro"]  # to see how full its disk is
    ports: ["127.0.0.1:8000:8000"]
    networks: [default, data]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *querist
    command: [worker]
    environment: *environment
    volumes: ["encoders:/cache"]  # those that the image lacks
    networks: [default, data]
    deploy: {replicas: 2}

  redis:
    image: valkey/valkey:9
    entrypoint: [sh, /start.sh, docker-entrypoint.sh]
    command: [valkey-server, "-"]
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:?put it in deploy/.env}
      REDIS_MEMORY: ${REDIS_MEMORY:-4gb}
    restart: unless-stopped
    working_dir: /data
    volumes: ["redis:/data", "./valkey/start.sh:/start.sh:ro"]
    networks: [data]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    secrets: [monitor-key]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put it in deploy/.env}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/querist.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/querist.yml:ro
      - ./grafana/querist.json:/etc/grafana/dashboards/querist.json:ro
      - grafana:/var/lib/grafana

secrets:
  monitor-key: {environment: QUERIST_MONITOR_KEY}

networks:
  data: {internal: true}

volumes:
  redis:
  encoders:
  prometheus:
  grafana:
