# Two Tickwork servers on one PostgreSQL. Make the .env file first: see docs/deploy-container.md.
name: tickwork

x-server: &server
  build: {context: ../.., dockerfile: infra/container/Dockerfile}
  restart: unless-stopped
  depends_on:
    postgres: {condition: service_healthy}
  # Any other setting goes in this file.
  env_file:
    - {path: .env, required: false}
  environment:
    # The database has no TLS, and only this file's own network reaches it.
    TICKWORK_STORE: postgresql://tickwork@postgres/tickwork?sslmode=disable
    # Not in the address, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?put one in infra/compose/.env}
    TICKWORK_API_TOKEN: ${TICKWORK_API_TOKEN:?put one in infra/compose/.env}
    # Lets the longest step end. A server with no running step stops at once.
    TICKWORK_DRAIN: 25m
  # The drain, and time to record the steps that it cut off.
  stop_grace_period: 25m10s
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/v1/health"]
    interval: 10s
    timeout: 5s
    start_period: 30s
  read_only: true
  # Script steps work here, and may run what they download.
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Two services and not `replicas: 2`, so that each keeps its port for a proxy to find.
  server-1:
    <<: *server
    ports: ["127.0.0.1:8080:8080"]
  server-2:
    <<: *server
    ports: ["127.0.0.1:8081:8080"]

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: tickwork
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in infra/compose/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: on the first start, a temporary server answers on the Unix socket and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tickwork]
      interval: 2s
      timeout: 5s
      retries: 30

volumes:
  postgres:
