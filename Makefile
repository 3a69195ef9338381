GOLANGCI_LINT ?= golangci-lint
SOAK_SEEDS ?= 5000
EXAMPLES ?= -short

.PHONY: build dist docs listings test lint examples bench defects soak conformance interop realcluster calibration slurm

build:
	go build -o bin/kafsim ./cmd/kafsim

# Archives for Linux, macOS and Windows, in ./dist.
dist:
	go run ./cmd/internal/dist

# Every command of the README and the docs. It needs the ports 9092 to 9094, curl and keytool.
docs:
	go test -count=1 -run TestTheCommandsOfTheDocsWork ./cmd/kafsim -docs

# Rewrites the files that tests generate, among them the listings of the API and the flags.
listings:
	go test ./internal/rules ./cmd/kafsim -run AsListed -update
	go test ./node/config ./reports -update

test:
	RAPID_SEED=1 go test ./...
	go -C conformance test ./...

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd conformance && $(GOLANGCI_LINT) run --build-tags interop,realcluster ./...

# franz-go under `go test`, and the examples under `kafsim test`. EXAMPLES=-v gives the figures of docs/testing.md.
examples:
	$(GOLANGCI_LINT) run --build-tags synctests .
	cd examples && $(GOLANGCI_LINT) run --build-tags synctests,acceptance ./...
	go test -tags synctests -run Franz .
	go -C examples test -tags synctests ./payments -kafsim.seeds 2
	go -C examples test -tags acceptance -count=1 -timeout 0 ./acceptance $(EXAMPLES)

bench:
	go test -run '^$$' -bench . -benchtime 1x -timeout 0 ./cmd/kafsim
	go -C examples test -tags synctests -run '^$$' -bench . -benchtime 1x ./speed

# How soon the search finds each historic defect, as the table of docs/torture.md.
defects:
	go run ./cmd/internal/defects $(DEFECTS)

# Long sweeps of settings that must lose nothing, and the property tests with fresh seeds.
soak: build
	bin/kafsim run --seeds $(SOAK_SEEDS)
	bin/kafsim run --seeds $(SOAK_SEEDS) --set cluster.brokers=5 --set cluster.dedicated=true
	bin/kafsim run --seeds $(SOAK_SEEDS) --faults harsh:power-loss --set topic.flush.messages=1
	for scenario in group at-most-once txn exactly-once bank compaction retention streams ksql schema-registry connect-source connect-sink mirror zookeeper zookeeper-exactly-once torture; do \
		bin/kafsim run $$scenario --seeds $(SOAK_SEEDS) || exit; \
	done
	$(MAKE) examples EXAMPLES=-v
	RAPID_CHECKS=1000 go test -count=1 -timeout 0 ./...

# The transcripts, the defaults and random requests against Apache Kafka. It needs Java and Maven.
conformance:
	go -C conformance test -count=1 -timeout 30m . -apache -rapid.checks=1 -rapid.steps=100 -rapid.shrinktime=1m $(CONFORMANCE)

# Real clients and Kafka's own tools against `kafsim serve`. It needs Java, Maven, Python, Node.js and kcat.
interop:
	go -C conformance test -tags interop -count=1 -timeout 30m ./interop

# `kafsim run --bootstrap-server` against Apache Kafka, whose brokers it kills. It needs Java and Maven.
realcluster:
	go -C conformance test -tags realcluster -count=1 -timeout 30m -v ./realcluster

# Fits the hardware profile loopback to the stored runs of Apache Kafka, and prints the tables of docs/benchmarks.md.
calibration:
	for step in fit judge published; do go -C conformance/benchmark run ./compare $$step || exit; done

# The Slurm recipe on a cluster of one node. It needs root, slurm-wlm, munge and iproute2.
slurm: build
	conformance/slurm/try.sh bin/kafsim
