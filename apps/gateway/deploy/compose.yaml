# A gateway and two workers. docs/deployment.md has the steps.

x-firesteel: &firesteel
  build:
    context: ../../..
    dockerfile: apps/gateway/deploy/Dockerfile
  init: true
  restart: unless-stopped

services:
  gateway:
    <<: *firesteel
    command: [gateway, --host, 0.0.0.0, --workers, '0', --allowed-hosts, gateway]
    ports:
      - 127.0.0.1:6066:6066
    volumes:
      - gateway:/var/lib/firesteel-gateway
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:6066/v1/submissions/readyz').then((r) => process.exit(+!r.ok))"]
      interval: 10s

  worker:
    <<: *firesteel
    user: '10002'
    command: [worker, --master, 'spark://gateway:7077']
    environment:
      FIRESTEEL_TOKEN: ${FIRESTEEL_WORKER_TOKEN:-}
    volumes:
      - /var/lib/firesteel-worker
    # Longer than spark.worker.drainTimeout.
    stop_grace_period: 11m
    deploy:
      replicas: 2

volumes:
  gateway:
