# Everything on one machine. docs/production.md has the three variables to set.
name: botplatform

x-process: &process
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 1g
  restart: unless-stopped
  logging: &logging {driver: local}  # This driver rotates logs.
  environment:
    DATABASE_URL: postgresql://botplatform:${POSTGRES_PASSWORD:?Set it to letters and digits}@postgres/botplatform
    REDIS_URL: redis://redis:6379/0
    BOTPLATFORM_SECRET_KEY: ${BOTPLATFORM_SECRET_KEY:?Set it to a long random key, and keep a copy}
    BOTPLATFORM_URL: ${BOTPLATFORM_URL:-http://localhost:8000}
    BOTPLATFORM_ALERT_URLS: ${BOTPLATFORM_ALERT_URLS:-}
  volumes:
    - ${BOTS_FOLDER:?Set it to the absolute path of the directory with bots.py}:/app:ro
    - home:/var/lib/botplatform
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *process
    command: migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *process
    command: web
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 20s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
  flower:
    <<: *process
    command: flower
    network_mode: service:web  # It listens on loopback, where the console's proxy connects.
  dispatcher:
    <<: *process
    command: dispatcher
  worker:
    <<: *process
    command: worker
    mem_limit: 2g
    stop_grace_period: 120s  # Longer than --grace plus the longest timeout of any effect.
  postgres:
    image: postgres:15
    restart: unless-stopped
    logging: *logging
    # Failed statements and their details quote payloads.
    command: -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 256m
    environment:
      POSTGRES_USER: botplatform
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, botplatform]
      interval: 2s
      retries: 60
  redis:
    image: redis:8
    restart: unless-stopped
    logging: *logging
    command: [--save, "", --maxmemory-policy, noeviction]

volumes:
  home:
  postgres:
