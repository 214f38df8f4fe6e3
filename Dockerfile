ARG NODE_IMAGE=node:26-bookworm-slim

FROM $NODE_IMAGE AS dependencies
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM dependencies AS build
RUN npm ci --prefer-offline --ignore-scripts --no-audit --no-fund
COPY . .
# The image holds just what the package does, with the locked dependencies.
RUN npm pack --silent && mkdir /app && tar -xzf skye-*.tgz -C /app --strip-components=1 && chmod -R a+rX /app

FROM $NODE_IMAGE
COPY --from=dependencies /source/node_modules /app/node_modules
COPY --from=build /app /app
RUN ln -s /app/bin/skye /usr/local/bin/skye && install -d -o 1000 -g 1000 -m 700 /data
ENV NODE_ENV=production SKYE_DATA_DIR=/data SKYE_HOST=0.0.0.0 SKYE_PORT=8080
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.SKYE_PORT}/readyz`).then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["skye"]
CMD ["start"]
