# Stanchion on PostgreSQL, with the flows in ./flows. See docs/operations.md.
services:
  stanchion:
    build: .
    command: [serve, --host, 0.0.0.0, --flows, /flows]
    environment:
      STANCHION_DATABASE_URL: postgresql://stanchion:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/stanchion
      STANCHION_URL: ${STANCHION_URL:-http://localhost:8080}
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - key:/data
      - ./flows:/flows:ro
    # Scripts can leave processes behind, which something has to reap.
    init: true
    # Longer than STANCHION_SHUTDOWN_GRACE, so that attempts can finish.
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: stanchion
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stanchion]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  key:
  database:
