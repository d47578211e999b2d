# Packages. docs/install.md explains the targets.

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BINDIR ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin))

.PHONY: dist install

dist: ## Write archives, images, the chart and install.yaml to dist/ (VERSION=v1.2.3, PLATFORMS=linux/amd64)
	go -C tools run ./cmd/holdfast-dist --version='$(VERSION)' --output='$(CURDIR)/dist' $(PLATFORMS)

install: ## Install holdfast-chaos, holdfast-sim and the kubectl plugin where go install would, or in PREFIX/bin or BINDIR
	go build -ldflags='$(LDFLAGS)' -o '$(BINDIR)/' ./chaos/cmd/holdfast-chaos ./sim/cmd/holdfast-sim ./operator/cmd/kubectl-holdfast
	install -m 755 operator/cmd/kubectl-holdfast/kubectl_complete-holdfast '$(BINDIR)/'
