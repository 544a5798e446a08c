# OrderOnce with MySQL. In this folder:
#
#   for name in MYSQL_PASSWORD ORDERONCE_API_KEY ORDERONCE_ADMIN_PASSWORD; do echo "$name=$(openssl rand -hex 24)"; done > .env
#   docker compose up --build
name: orderonce

services:
  orderonce:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      ORDERONCE_DATABASE: mysql://orderonce:${MYSQL_PASSWORD:?see the top of compose.yaml}@mysql:3306/orderonce
      ORDERONCE_API_KEY: ${ORDERONCE_API_KEY:?see the top of compose.yaml}
      ORDERONCE_ADMIN_PASSWORD: ${ORDERONCE_ADMIN_PASSWORD:?see the top of compose.yaml}
      ORDERONCE_GUESTS: ${ORDERONCE_GUESTS:-false}
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      mysql:
        condition: service_healthy
    restart: unless-stopped
    # Requests in flight get 25 s to finish.
    stop_grace_period: 35s
    cap_drop: [ALL]

  mysql:
    image: mysql:8.4
    environment:
      MYSQL_DATABASE: orderonce
      MYSQL_USER: orderonce
      MYSQL_PASSWORD: ${MYSQL_PASSWORD}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on its socket alone.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  mysql:
