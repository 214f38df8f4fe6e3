# docs/deployment.md explains this file. Put changes of your own in compose.override.yaml.
x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "5" }

services:
  skye:
    <<: *service
    image: skye
    pull_policy: never
    build:
      context: .
      args:
        NODE_IMAGE: ${NODE_IMAGE:-node:26-bookworm-slim}
    env_file: .env
    environment:
      DATABASE_URL: ${DATABASE_URL:-postgres://skye@postgres/skye}
      # Apart from the URL, so that a password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env to a long random value}
      DOCKER_HOST: unix:///var/run/docker.sock
      SKYE_DATA_DIR: /data
      SKYE_HOST: 0.0.0.0
      SKYE_PORT: "8080"
      SKYE_TRUST_PROXY: ${SKYE_TRUST_PROXY:-uniquelocal}
    volumes:
      - data:/data
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    group_add:
      - ${DOCKER_GID:?Set it in .env to the output of stat -c %g /var/run/docker.sock}
    # Without SKYE_HOST_PORT each replica gets a free port.
    ports:
      - "127.0.0.1:${SKYE_HOST_PORT:-}:8080"
    networks: [default, database]
    deploy:
      replicas: ${SKYE_REPLICAS:-1}
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    stop_grace_period: 1m
    depends_on:
      postgres: { condition: service_healthy }
      sandbox: { condition: service_completed_successfully }

  postgres:
    <<: *service
    image: ${POSTGRES_IMAGE:-postgres:17-bookworm}
    # Error details and statements quote people's text.
    command: postgres -c log_min_messages=fatal -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: skye
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env to a long random value}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    shm_size: 256m
    healthcheck:
      # Over TCP, because the first start serves on the socket alone for a while.
      test: pg_isready -q -h 127.0.0.1 -U skye
      interval: 3s
      retries: 40

  # Only builds the image that code runs in. Skye starts those containers itself.
  sandbox:
    image: skye-sandbox
    pull_policy: never
    build:
      context: sandbox-image
      args:
        BASE: ${SANDBOX_BASE_IMAGE:-debian:bookworm-slim}
    command: "true"
    network_mode: none

  caddy:
    <<: *service
    profiles: [caddy]
    image: ${CADDY_IMAGE:-caddy:2}
    environment:
      SKYE_PUBLIC_URL: ${SKYE_PUBLIC_URL:-}
    ports: ["80:80", "443:443"]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data

  searxng:
    <<: *service
    profiles: [searxng]
    image: ${SEARXNG_IMAGE:-searxng/searxng:latest}
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:-}
    volumes:
      - ./deploy/searxng.yml:/etc/searxng/settings.yml:ro

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
  caddy:
