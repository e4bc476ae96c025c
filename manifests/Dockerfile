# From the repository's root: docker build -f manifests/Dockerfile --build-arg COMMIT="$(scripts/commit)" -t mcm-keeper .
# `make image` needs no engine. It runs the same script, and reads its settings from the last stage, one on each line.
FROM debian:12 AS build
WORKDIR /src
COPY scripts scripts
RUN apt-get update && apt-get install -y --no-install-recommends make ca-certificates && scripts/setup build
COPY Makefile VERSION LICENSE ./
COPY certs certs
COPY handlers handlers
COPY server server
ARG COMMIT=unknown
RUN make -j"$(nproc)" COMMIT="$COMMIT" && scripts/image-root build/mcm-keeper image

FROM scratch
COPY --from=build /src/image /
LABEL org.opencontainers.image.title="mcm-keeper"
LABEL org.opencontainers.image.description="A webhook and reconcile loop beside Gardener's machine-controller-manager"
LABEL org.opencontainers.image.version="0.2.0"
LABEL org.opencontainers.image.licenses="Apache-2.0"
ENV PATH=/usr/bin
USER 65532:65532
EXPOSE 9443/tcp
EXPOSE 8080/tcp
ENTRYPOINT ["/usr/bin/mcm-keeper"]
