# MySQL with two proxies before it that share a store, built from a checkout:
#
#   export DB_PASSWORD=... STORE_PASSWORD=... ADMIN_TOKEN=...
#   docker compose -f configs/compose.yaml up --build
#
# Clients connect to 127.0.0.1:3307 or 3308 as app, and the page is at
# http://127.0.0.1:9307/. STORE_PASSWORD is put into SQL below, so it must have no
# quote or backslash. To keep the example short, the proxies share the
# application's account; in production, give them one that can only read.
services:
  db:
    image: mysql:8.4
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: app
      MYSQL_USER: app
      MYSQL_PASSWORD: ${DB_PASSWORD:?set DB_PASSWORD}
    healthcheck:
      test: [CMD, mysqladmin, ping, --host, 127.0.0.1]
      interval: 2s
      retries: 60
    configs:
      - {source: store, target: /docker-entrypoint-initdb.d/store.sql}
    volumes:
      - data:/var/lib/mysql

  proxy: &proxy
    build: ..
    depends_on:
      db:
        condition: service_healthy
    environment:
      PLANWRIGHT_BACKEND: db:3306
      PLANWRIGHT_USER: app
      PLANWRIGHT_PASSWORD: ${DB_PASSWORD:?set DB_PASSWORD}
      # Docker's networks. The port is published on loopback alone.
      PLANWRIGHT_LEND_ADDRESS_TO: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
      PLANWRIGHT_MODE: auto
      PLANWRIGHT_STORE: mysql://planwright_store@db:3306/planwright
      PLANWRIGHT_STORE_PASSWORD: ${STORE_PASSWORD:?set STORE_PASSWORD}
      PLANWRIGHT_ADMIN_TOKEN: ${ADMIN_TOKEN:?set ADMIN_TOKEN}
    ports:
      - 127.0.0.1:3307:3307
      - 127.0.0.1:9307:9307
    read_only: true
    stop_grace_period: 40s
    volumes:
      - state:/var/lib/planwright

  second-proxy:
    <<: *proxy
    ports:
      - 127.0.0.1:3308:3307
      - 127.0.0.1:9308:9307
    volumes:
      - second-state:/var/lib/planwright

# MySQL runs this when its volume is new.
configs:
  store:
    content: |
      CREATE DATABASE planwright;
      CREATE USER planwright_store IDENTIFIED BY '${STORE_PASSWORD:?set STORE_PASSWORD}';
      GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON planwright.* TO planwright_store;

volumes:
  data:
  state:
  second-state:
