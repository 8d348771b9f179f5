# bin/ comes first, since a Z3 from micromamba is linked there.
export PATH := $(CURDIR)/bin:$(PATH)
export CGO_ENABLED := 0

.PHONY: build tools demo test bench fuzz mutants lint install solver dist clean

build:
	go build -buildvcs=auto -o bin/assay ./cmd/assay

# The benchmark and mutation testing are a second module, so that assay does not depend on what they need.
# They are built first and then run from here, so that paths in their flags start at this folder.
tools:
	go -C tools build -o ../bin/tools/ ./...

demo: solver build
	bin/assay check examples/right.ll
	bin/assay check examples/wrong.ll; test $$? = 1

test: solver
	go test -timeout 20m ./...
	go -C tools test -timeout 20m ./...

# FUZZTIME is for each target. ASSAY_SEEDS may list folders of real files to start from.
FUZZTIME ?= 2m
FUZZ = go test -run '^$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
fuzz:
	for target in LLVM SIL MIR; do $(FUZZ) -fuzz Fuzz$$target ./internal/fuzz || exit; done
	$(FUZZ) -fuzz FuzzSteps ./internal/driver

# MUTANTS holds flags and manifests for tools/mutation/campaign.
mutants: solver tools
	bin/tools/campaign $(MUTANTS)

# ALIVE_TV=/path/to/alive-tv measures Alive2 too; BENCH_FLAGS=--help lists the flags.
bench: solver build tools
	bin/tools/bench $(BENCH_FLAGS)

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go vet ./...
	go -C tools vet ./...
	go tool staticcheck ./...
	staticcheck=$$(go tool -n staticcheck) && cd tools && "$$staticcheck" ./...
	go mod tidy -diff
	go -C tools mod tidy -diff

install:
	go install -buildvcs=auto ./cmd/assay

solver:
	@sh scripts/install-z3

dist:
	sh scripts/dist

clean:
	rm -rf bin dist
