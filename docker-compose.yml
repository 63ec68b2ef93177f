# `make up` writes new secrets to .env and starts all this. See docs/cluster.md.
name: bandsweep

x-service: &service
  build: .
  init: true
  restart: unless-stopped

x-ray-token: &ray-token
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?run make up}

x-database: &database
  BANDSWEEP_DB: postgresql://bandsweep@postgres:5432/bandsweep
  PGPASSWORD: ${POSTGRES_PASSWORD:?run make up}

x-health: &health
  interval: 15s
  timeout: 15s
  retries: 4
  start_period: 60s

x-ray-node: &ray-node
  <<: *service
  environment: *ray-token
  shm_size: 8gb
  volumes:
    - ${BANDSWEEP_LAB:-./lab}:/lab:ro # study files, your code and your data
    - data:/data # downloaded and decoded data sets
    - files:/files # checkpoints and kept weights
  depends_on:
    ray-head: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, ray, health-check, "--address=ray-head:6379"]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: bandsweep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bandsweep]

  ray-head:
    <<: *ray-node
    depends_on: {}
    command: >-
      ray start --block --head --port=6379 --num-cpus=0 --num-gpus=0 --include-dashboard=false
      --object-store-memory=200000000

  worker:
    <<: *ray-node
    command: &worker ray start --block --address=ray-head:6379 --object-store-memory=200000000
    deploy:
      replicas: ${WORKERS:-1}

  gpu-worker:
    <<: *ray-node
    profiles: [gpu]
    command: *worker
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  serve:
    <<: *ray-node
    environment:
      <<: [*ray-token, *database]
    depends_on:
      postgres: {condition: service_healthy}
      ray-head: {condition: service_healthy}
    # A Ray driver needs a node beside it. When either ends, the container restarts both.
    command:
      - bash
      - -c
      - |
        trap 'kill $$(jobs -p); wait' EXIT
        ray start --block --address=ray-head:6379 --num-cpus=0 --num-gpus=0 --object-store-memory=200000000 &
        bandsweep serve --ray ray-head:6379 &
        wait -n
    healthcheck:
      <<: *health
      test: [CMD, bandsweep, status]

  dashboard:
    <<: *service
    environment:
      <<: *database
      BANDSWEEP_DASHBOARD_PASSWORD: ${BANDSWEEP_DASHBOARD_PASSWORD:?run make up}
    command: bandsweep dashboard --host 0.0.0.0 --port 8080
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

volumes:
  postgres:
  data:
  files:
