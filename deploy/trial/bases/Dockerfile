# Stand-ins for the official images, from Debian's and conda-forge's builds of the same programs.
FROM debian:bookworm-slim AS postgres
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql \
  && install -d -o postgres -m 700 /var/lib/postgresql/data && rm -rf /var/lib/apt/lists/*
ENV PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
COPY postgres.sh /
USER postgres
STOPSIGNAL SIGINT
ENTRYPOINT ["bash", "/postgres.sh"]

FROM debian:bookworm-slim AS caddy
RUN apt-get update && apt-get install -y --no-install-recommends caddy && rm -rf /var/lib/apt/lists/*
ENV XDG_DATA_HOME=/data
CMD ["caddy", "run", "--config", "/etc/caddy/Caddyfile"]

FROM debian:bookworm-slim AS node
COPY node /opt/node
COPY ca-certificates.crt /opt/
RUN useradd --uid 1000 --create-home node
ENV PATH=/opt/node/bin:$PATH NODE_EXTRA_CA_CERTS=/opt/ca-certificates.crt
