# In this directory, once:
#   for name in POSTGRES_PASSWORD ORDO_APP_TOKEN ORDO_ADMIN_TOKEN; do echo "$name=$(openssl rand -hex 24)"; done > .env
# Then run "docker compose up --build", open http://localhost:8080, and sign in with ORDO_ADMIN_TOKEN.

name: ordo

services:
  ordo:
    build: ..
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./ordo.yaml:/etc/ordo/ordo.yaml:ro"]
    environment:
      ORDO_REDIS: redis://redis:6379
      ORDO_LEDGER: postgres://ordo:${POSTGRES_PASSWORD:?}@postgres/ordo?sslmode=disable
      ORDO_APP_TOKEN: ${ORDO_APP_TOKEN:?}
      ORDO_ADMIN_TOKEN: ${ORDO_ADMIN_TOKEN:?}
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}
    stop_grace_period: 30s
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, ""] # the ledger is what lasts
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: ordo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ordo]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  ledger:
