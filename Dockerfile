# docker build --tag kafsim .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /kafsim ./cmd/kafsim && mkdir /work

FROM scratch
COPY --from=build /kafsim /kafsim
COPY --from=build --chown=65532:65532 /work /work
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["/kafsim"]
