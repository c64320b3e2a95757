# The whole system on one machine. Only the gateway is published, on loopback. docs/operations.md has the commands.
name: omnimotion

x-settings: &settings
  OMNIMOTION_TOKEN: ${OMNIMOTION_TOKEN:?set OMNIMOTION_TOKEN, which clients will send}
  # The network between the containers is the machine's own.
  OMNIMOTION_INSECURE: "1"
  OMNIMOTION_MODEL: ${OMNIMOTION_MODEL:-starter}
  OMNIMOTION_BROKER_URL: redis://:${STORES_PASSWORD:?set STORES_PASSWORD to 8 or more letters and digits}@redis:6379
  OMNIMOTION_DATABASE_URL: postgresql://omnimotion:${STORES_PASSWORD}@postgresql:5432/omnimotion
  OMNIMOTION_STORAGE_URL: http://omnimotion:${STORES_PASSWORD}@minio:9000/omnimotion
  OMNIMOTION_TEXT_ENCODER_ADDRESS: text-encoder:50051
  OMNIMOTION_AUDIO_ENCODER_ADDRESS: audio-encoder:50051
  OMNIMOTION_MOTION_ENCODER_ADDRESS: motion-encoder:50051
  OMNIMOTION_DENOISER_ADDRESS: denoiser:50051

x-part: &part
  image: omnimotion:0.2.0
  pull_policy: never
  restart: unless-stopped
  environment: *settings
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  migrate:
    <<: *part
    build: {context: .., dockerfile: infra/Dockerfile, target: cpu}
    command: [migrate]
    restart: on-failure
    depends_on:
      redis: {condition: service_started}
      postgresql: {condition: service_healthy}
      minio: {condition: service_started}
  gateway:
    <<: *part
    command: [serve, gateway, "--listen=0.0.0.0:50051"]
    ports: ["127.0.0.1:50051:50051"]
  text-encoder:
    <<: *part
    command: [serve, text-encoder, "--listen=0.0.0.0:50051"]
  audio-encoder:
    <<: *part
    command: [serve, audio-encoder, "--listen=0.0.0.0:50051"]
  motion-encoder:
    <<: *part
    command: [serve, motion-encoder, "--listen=0.0.0.0:50051"]
  denoiser:
    <<: *part
    command: [serve, denoiser, "--listen=0.0.0.0:50051"]
  worker:
    <<: *part
    command: [worker]

  redis:
    image: redis:7.2-alpine
    command: [redis-server, --save, "", --requirepass, "${STORES_PASSWORD}"]
    restart: unless-stopped
  postgresql:
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: omnimotion
      POSTGRES_PASSWORD: ${STORES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=omnimotion]
      interval: 2s
      retries: 60
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
  minio:
    image: ${MINIO_IMAGE:-cgr.dev/chainguard/minio:latest}
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: omnimotion
      MINIO_ROOT_PASSWORD: ${STORES_PASSWORD}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    volumes: ["objects:/data"]
    restart: unless-stopped

volumes:
  database:
  objects:
