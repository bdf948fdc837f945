# routelog and one broker, to try on one machine: docker compose -f docs/deploy/compose.yaml up --build
# Containers use the NameServer routelog:9876. Programs on the host use 127.0.0.1:9876.
services:
  routelog:
    image: routelog
    build:
      context: ../..
      dockerfile: docs/deploy/Dockerfile
    command:
      - serve
      - --failover=on
      # The host cannot reach the name "broker", so its clients come to a second port, which gives another address.
      - --outside-listen=:9877
      - --outside-address=broker:10911=127.0.0.1:10911
    ports:
      - 127.0.0.1:9876:9877
    volumes:
      - routelog:/var/lib/routelog
    restart: unless-stopped

  broker:
    image: apache/rocketmq:5.5.0
    command: sh mqbroker -n routelog:9876 -c /broker.conf
    configs:
      - source: broker
        target: /broker.conf
    ports:
      - 127.0.0.1:10911:10911
    depends_on:
      - routelog
    restart: unless-stopped

configs:
  broker:
    content: |
      brokerName=broker-a
      brokerIP1=broker

volumes:
  routelog:
