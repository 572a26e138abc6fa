# echo "FISHERLENS_API_KEYS=$(openssl rand -hex 24)" > .env && docker compose up
# Any other setting can go in .env too.
name: fisherlens

x-locked-down: &locked-down
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-fisherlens: &fisherlens
  <<: *locked-down
  build: .
  init: true
  stop_grace_period: 40s
  env_file: [{ path: .env, required: false }]
  volumes: ["store:/data"]
  networks: [default, queue] # `default` is the way out, to a bucket or Redis that .env names
  depends_on:
    redis: { condition: service_healthy }

services:
  api:
    <<: *fisherlens
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    environment:
      FISHERLENS_REDIS_URL: &redis-url ${FISHERLENS_REDIS_URL:-redis://redis:6379}
      # Inside its container the API is not on loopback, so it will not start without keys.
      FISHERLENS_API_KEYS: ${FISHERLENS_API_KEYS:-}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 30s

  worker:
    <<: *fisherlens
    command: [worker]
    environment:
      FISHERLENS_REDIS_URL: *redis-url
      FISHERLENS_API_KEYS: "" # a worker has no use for those in .env
    deploy: { replicas: 2 }
    healthcheck:
      test: [CMD, fisherlens, worker, --check]
      interval: 30s
      start_period: 30s

  redis:
    <<: *locked-down
    image: redis:8-alpine
    user: redis
    # Nothing is saved: all that Redis holds is rebuilt from the store.
    command: [redis-server, --save, ""]
    volumes: ["redis:/data"]
    networks: [queue]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

networks:
  queue: { internal: true }

volumes:
  store:
  redis:
