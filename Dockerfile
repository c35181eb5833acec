FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X github.com/racedesk/racedesk/internal/text/version.stamp=$VERSION" -o /out/racedesk ./cmd/racedesk
RUN mkdir -p /out/volume/data && chmod 700 /out/volume/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/racedesk /usr/local/bin/racedesk
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /out/volume/ /
USER 65532:65532
VOLUME /data
EXPOSE 7878
HEALTHCHECK --interval=30s --timeout=10s --start-period=10s CMD ["racedesk", "health", "http://127.0.0.1:7878"]
ENTRYPOINT ["racedesk"]
CMD ["serve", "--data", "/data", "--listen", "0.0.0.0:7878"]
