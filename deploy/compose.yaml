# A fleet on one machine: PostgreSQL, a node with the dashboard, and two workers. Put these in deploy/.env,
# each made by `openssl rand -hex 24`, since the password becomes part of a URL:
#
#   POSTGRES_PASSWORD=
#   SKILLSCRIPT_DASHBOARD_AUTH_TOKEN=
#
#   docker compose -f deploy/compose.yaml up --build --detach
#   docker compose -f deploy/compose.yaml exec node skillfile list
name: skillfile

x-skillfile: &skillfile
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  # Any of them may get any run, so all need the same secrets and allowlists.
  environment:
    # The database is only on the private network. Anywhere else, leave out sslmode: TLS is then required and verified.
    SKILLSCRIPT_DATABASE_URL: postgres://skillfile:${POSTGRES_PASSWORD:?}@postgres/skillfile?sslmode=disable
    SKILLSCRIPT_DASHBOARD_AUTH_TOKEN: ${SKILLSCRIPT_DASHBOARD_AUTH_TOKEN:?}
    SKILLSCRIPT_EVENT_INGRESS_ENABLED: "true"
  networks: [default, database]
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # Longer than SKILLSCRIPT_DRAIN_SECONDS.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: skillfile
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=skillfile]
      interval: 2s
      retries: 30

  node:
    <<: *skillfile
    command: [dashboard]
    # The server has no TLS: put a proxy in front before you open it to other machines.
    ports: ["127.0.0.1:7878:7878"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7878/healthz"]
      interval: 10s

  worker:
    <<: *skillfile
    command: [worker]
    deploy:
      replicas: 2

networks:
  database:
    internal: true

volumes:
  postgres:
