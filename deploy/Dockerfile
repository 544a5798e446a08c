# From the top of the repository: docker build -f deploy/Dockerfile -t orderonce .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/orderonce . \
 && mkdir /out/data /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/orderonce /orderonce
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
# For SQLite, mount a volume here and set ORDERONCE_DATABASE=/data/orderonce.db.
WORKDIR /data
ENV ORDERONCE_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["/orderonce"]
