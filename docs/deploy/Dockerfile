# Build from the root of the repository: docker build -f docs/deploy/Dockerfile -t routelog .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -o /out/routelog ./cmd/routelog && mkdir -m 700 /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/routelog /usr/local/bin/routelog
COPY --from=build --chown=65532:65532 /out/data /var/lib/routelog
USER 65532:65532
# Not ROUTELOG_DATA_DIR, which would make `routelog status` in the container read files, not ask the node.
WORKDIR /var/lib/routelog
VOLUME /var/lib/routelog
ENV ROUTELOG_METRICS_LISTEN=:9881
EXPOSE 9876 9881
ENTRYPOINT ["routelog"]
CMD ["serve"]
