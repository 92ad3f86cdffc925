FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/sparkdiag ./cmd/sparkdiag && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/sparkdiag /sparkdiag
COPY --from=build --chown=65532:65532 /out/data /tmp
# The SQLite store lands in the working directory: mount a volume there.
COPY --from=build --chown=65532:65532 /out/data /data
WORKDIR /data
USER 65532:65532
ENV SPARKDIAG_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["/sparkdiag"]
CMD ["serve"]
