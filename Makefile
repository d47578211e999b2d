# One set of build flags for every module, so that they share the build cache.
export CGO_ENABLED ?= 0
MODULES := operator sim features scenarios chaos tools
PACKAGES := $(MODULES:%=./%/...)
VERSION ?= dev
LDFLAGS := -s -w -X github.com/holdfast-etcd/holdfast/operator/internal/version.Version=$(VERSION) -X github.com/holdfast-etcd/holdfast/sim/internal/cli.Version=$(VERSION)

.DEFAULT_GOAL := help
.PHONY: help build bin/holdfast-chaos bin/holdfast-s3 run test test-s3 test-tenants test-requests test-controller-runtime race bench-sim bench bench-scale lint vet generate check-generated check-modules clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-24s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: bin/holdfast-chaos ## Build the operator, the agent, the kubectl plugin, holdfast-chaos and holdfast-sim into bin/
	go build -ldflags='$(LDFLAGS)' -o bin/ ./operator/cmd/... ./sim/cmd/...

bin/holdfast-chaos:
	go build -ldflags='$(LDFLAGS)' -o bin/ ./chaos/cmd/holdfast-chaos

run: bin/holdfast-chaos ## Run the features on the simulator (ARGS='--tags @core')
	bin/holdfast-chaos run $(ARGS)

# The target vet makes the checks that go test would.
test: ## Run every test that needs no container runtime
	go test -ldflags='-s -w' -vet=off -p 2 -timeout 30m $(PACKAGES)

bin/holdfast-s3:
	go -C tools build -ldflags='-s -w' -o '$(CURDIR)/$@' ./cmd/holdfast-s3

test-s3: bin/holdfast-chaos bin/holdfast-s3 ## Run the object store's features on the simulator and SeaweedFS (ARGS=features/rollback.feature)
	bin/holdfast-s3 bin/holdfast-chaos run --tags @object-store $(ARGS)

test-tenants: ## Run two stock kube-apiservers, from PATH, as tenants of one cluster (ARGS=-kubeconfig=FILE)
	go test -tags=e2e -ldflags='-s -w' -vet=off -count=1 -v -timeout 30m -run Tenants ./scenarios/internal/steps/access $(ARGS)

test-requests: ## Compare the simulator with kube-apiserver on 5,000 generated requests (ARGS='-seed=7 -requests=0 -only=Pod/')
	CI=true go test -ldflags='-s -w' -vet=off -count=1 -v -timeout 30m -run Requests ./sim/differential -seed=0 -requests=5000 $(ARGS)

test-controller-runtime: ## Run controller-runtime's own suites on envtest and on holdfast-sim (ARGS=-only=pkg/client)
	CI=true go test -tags=e2e -ldflags='-s -w' -vet=off -count=1 -v -timeout 60m -run ControllerRuntime ./sim/differential $(ARGS)

race: ## Run the same tests under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -ldflags='-s -w' -p 1 -timeout 90m $(PACKAGES)

bench: ## Run the benchmarks; with BENCH_KUBECONFIG=FILE, also on that test cluster (docs/performance.md)
	go test -ldflags='-s -w' -run '^$$' -bench Reboot -benchtime 9x ./scenarios
	go test -ldflags='-s -w' -run '^$$' -bench SnapshotStream -benchtime 7x -timeout 30m ./scenarios
	go test -ldflags='-s -w' -run '^$$' -bench 'Store(Snapshot|Replay)' -benchtime 5x -timeout 30m ./scenarios
	go test -ldflags='-s -w' -run '^$$' -bench StoreLag -benchtime 1x ./scenarios
	go test -ldflags='-s -w' -run '^$$' -bench Users -benchtime 1x ./scenarios/internal/steps/access
	go test -ldflags='-s -w' -run '^$$' -bench BothWorlds -benchtime 1x -timeout 30m -v ./scenarios
	go test -ldflags='-s -w' -run '^$$' -bench OnACluster -benchtime 3x -timeout 30m -v ./scenarios/internal/steps

bench: bench-sim bench-scale

bench-sim: ## Measure the simulator's start, writes and memory beside envtest's
	go test -ldflags='-s -w' -run '^$$' -bench Start -benchtime 5x ./sim/examples/kubebuilder
	go test -ldflags='-s -w' -run '^$$' -bench Sync ./sim/internal/node/pagecache
	go test -ldflags='-s -w' -run '^$$' -bench Up -benchtime 9x ./sim/differential
	go test -ldflags='-s -w' -run '^$$' -bench 'Writes|Memory' -benchtime 1x -timeout 30m ./sim/differential

bench-scale: ## Measure the manager with many clusters (CLUSTERS=100,1000)
	go test -ldflags='-s -w' -run '^$$' -bench Scale -benchtime 1x -timeout 60m ./scenarios/deployment $(if $(CLUSTERS),-clusters='$(CLUSTERS)')
	go test -ldflags='-s -w' -run '^$$' -bench Repair -benchtime 5x -timeout 30m ./scenarios/deployment

# Each checkout has its own lint cache. A finding is cached by its file's content but keeps that file's path, so with
# one from another checkout, //nolint comments are looked for in files that may be gone.
lint: ## Run golangci-lint on all code
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' golangci-lint run --build-tags=e2e $(PACKAGES)

vet: ## Type-check all code
	go build $(PACKAGES)
	go vet -tags=e2e $(PACKAGES)

# Longer descriptions are Kubernetes's own, and would make the CRD too large for the annotation that kubectl apply writes.
generate: ## Write the CRDs, the deep-copy functions, the API reference and the chart's copies
	go -C tools run -ldflags='-s -w' sigs.k8s.io/controller-tools/cmd/controller-gen object crd:maxDescLen=400 paths=../operator/api/... output:crd:dir=../operator/config/crd
	go -C tools run -ldflags='-s -w' github.com/elastic/crd-ref-docs --log-level=ERROR --config=api-reference.yaml --source-path=../operator/api --renderer=markdown --output-path=../docs/api.md
	rm -f operator/chart/manifests/*.yaml
	cp operator/config/crd/*.yaml operator/config/rbac/roles.yaml operator/overlays/monitoring/alerts.yaml operator/overlays/monitoring/monitors.yaml operator/chart/manifests/

GENERATED := operator/api operator/config/crd operator/chart/manifests docs/api.md

check-generated: generate ## Fail if generated files are not current
	git diff --exit-code -- $(GENERATED)
	! git ls-files --others --exclude-standard -- $(GENERATED) | grep .

check-modules: ## Fail unless each module is tidy, and builds without go.work
	for module in $(MODULES); do GOWORK=off go -C $$module mod tidy -diff && GOWORK=off go -C $$module build ./... || exit 1; done

clean: ## Remove what was built
	rm -rf bin dist

include tools/dist.mk
include tools/kind.mk
include tools/chaos.mk
