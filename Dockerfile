# docker build -t ordo .
# docker run -p 127.0.0.1:8080:8080 -v ordo:/data -v ./deploy/ordo.yaml:/etc/ordo/ordo.yaml:ro \
#   -e ORDO_APP_TOKEN -e ORDO_ADMIN_TOKEN ordo
#
# The service listens beyond the container's loopback, so its config file must define tokens.

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ordo ./cmd/ordo && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ordo /ordo
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The embedded ledger, which is used without ORDO_LEDGER, must outlive the container.
ENV XDG_STATE_HOME=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/ordo"]
CMD ["serve", "--listen", ":8080", "--config", "/etc/ordo/ordo.yaml"]
