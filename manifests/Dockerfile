# From the repository's root: docker build -f manifests/Dockerfile -t mcm-keeper:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /src
COPY scripts scripts
RUN apt-get update && apt-get install -y --no-install-recommends make && scripts/setup build
COPY Makefile VERSION ./
COPY certs certs
COPY handlers handlers
COPY server server
RUN make -j"$(nproc)" && strip build/mcm-keeper

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libcjson1 libcurl4 libglib2.0-0 libgnutls30 \
        libmicrohttpd12 libssl3 libyaml-0-2 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/mcm-keeper /usr/bin/mcm-keeper
USER 65532:65532
EXPOSE 9443 8080
ENTRYPOINT ["/usr/bin/mcm-keeper"]
