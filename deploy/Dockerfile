# From the root of the repository: docker build -f deploy/Dockerfile -t skillfile .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package skillfile

FROM debian:bookworm-slim
# python3 runs the modules of definitions, and tini reaps what a command leaves behind.
# Add the programs that SKILLSCRIPT_SHELL_ALLOWLIST names in an image built on this one.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/skillfile --shell /usr/sbin/nologin skillfile
COPY --from=build /source/target/release/skillfile /usr/local/bin/skillfile

USER 10001
WORKDIR /var/lib/skillfile
# Beyond loopback, the server starts only with SKILLSCRIPT_DASHBOARD_AUTH_TOKEN.
ENV SKILLSCRIPT_HOME=/var/lib/skillfile/home SKILLSCRIPT_HOST=0.0.0.0
EXPOSE 7878
ENTRYPOINT ["tini", "--", "skillfile"]
CMD ["serve"]
