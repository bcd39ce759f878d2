# A source and a target, each with its own PostgreSQL on a network that the other cannot reach.
# Passwords and the target's export key are generated at the first start, and kept in volumes.
name: denshare

x-denshare: &denshare
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *denshare
  init: true
  restart: unless-stopped
  stop_grace_period: 5m30s  # the time limit of a fit, and a little more

x-password: &password
  <<: *denshare
  network_mode: none
  command:
    - sh
    - -ec
    - |
      umask 077 && cd /secrets
      test -s password || python -c 'import secrets; print(secrets.token_hex(32))' > password
      echo "*:*:*:denshare:$$(cat password)" > pgpass

x-database: &database
  image: postgres:17
  restart: unless-stopped
  environment:
    POSTGRES_USER: denshare
    POSTGRES_PASSWORD_FILE: /secrets/password
  healthcheck:
    # Over TCP, which stays closed while the first start sets the database up.
    test: [CMD, pg_isready, -h, 127.0.0.1, -U, denshare]
    interval: 2s
    retries: 60

services:
  source-password:
    <<: *password
    volumes: ["source-secrets:/secrets"]

  source-db:
    <<: *database
    depends_on: {source-password: {condition: service_completed_successfully}}
    networks: [source-private]
    volumes: ["source-secrets:/secrets:ro", "source-data:/var/lib/postgresql/data"]

  export-key:
    <<: *denshare
    depends_on: {source-db: {condition: service_healthy}}
    environment: &source-environment
      DENSHARE_ROLE: source
      DENSHARE_DATABASE: postgresql://denshare@source-db/denshare
      PGPASSFILE: /secrets/pgpass
    command:
      - sh
      - -ec
      - |
        umask 077 && cd /export
        test -s source.key || denshare keys create --scope export --label target > source.key
        denshare signer > source.signer
    networks: [source-private]
    volumes: ["source-secrets:/secrets:ro", "export-key:/export"]

  source:
    <<: *service
    depends_on: {export-key: {condition: service_completed_successfully}}
    environment: *source-environment
    networks: [source-private, exchange]
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["source-secrets:/secrets:ro"]

  target-password:
    <<: *password
    volumes: ["target-secrets:/secrets"]

  target-db:
    <<: *database
    depends_on: {target-password: {condition: service_completed_successfully}}
    networks: [target-private]
    volumes: ["target-secrets:/secrets:ro", "target-data:/var/lib/postgresql/data"]

  target:
    <<: *service
    depends_on:
      target-db: {condition: service_healthy}
      export-key: {condition: service_completed_successfully}
    environment:
      DENSHARE_ROLE: target
      DENSHARE_DATABASE: postgresql://denshare@target-db/denshare
      PGPASSFILE: /secrets/pgpass
      DENSHARE_SOURCE: source=http://source:8000
      DENSHARE_SOURCE_KEY: source=@/export/source.key
      DENSHARE_TRUST: source=@/export/source.signer
    networks: [target-private, exchange]
    ports: ["127.0.0.1:8002:8000"]
    volumes: ["target-secrets:/secrets:ro", "export-key:/export:ro"]

networks:
  exchange: {}
  source-private: {internal: true}
  target-private: {internal: true}

volumes:
  export-key: {}
  source-data: {}
  source-secrets: {}
  target-data: {}
  target-secrets: {}
