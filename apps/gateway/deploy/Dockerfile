# From the repository's root: docker build -f apps/gateway/deploy/Dockerfile -t firesteel .
FROM node:26-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --no-audit --no-fund && npm pack --pack-destination /tmp

FROM node:26-slim
RUN --mount=from=build,source=/tmp,target=/packed \
    npm install --global --ignore-scripts --no-audit --no-fund /packed/firesteel-*.tgz \
    && npm cache clean --force \
    && useradd --uid 10001 --create-home --home-dir /var/lib/firesteel-gateway firesteel-gateway \
    && useradd --uid 10002 --create-home --home-dir /var/lib/firesteel-worker firesteel-worker

# A worker runs this image as 10002, so that jobs cannot read the gateway's state.
USER 10001
EXPOSE 6066 7077
ENTRYPOINT ["firesteel"]
CMD ["gateway", "--host", "0.0.0.0", "--workers", "0"]
