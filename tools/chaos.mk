# The hunt for bugs. docs/chaos.md explains the targets.

.PHONY: mutants chaos-image bench-chaos

mutants: ## Plant bugs one at a time, and fail unless each is caught (ARGS='loose-grant --seed 2')
	go -C tools run ./cmd/holdfast-mutants $(ARGS)

chaos-image: ## Build the image of holdfast-chaos into dist/holdfast-chaos-image.tar, or push it to IMG
	go -C tools run ./cmd/holdfast-image --chaos $(if $(IMG),--push='$(IMG)',--output='$(CURDIR)/dist/holdfast-chaos-image.tar') $(if $(ARCH),--arch='$(ARCH)')

bench: bench-chaos

bench-chaos: ## Measure plans an hour in a target, trials an hour, and memory over a long hunt
	go test -ldflags='-s -w' -run '^$$' -bench Plans -benchtime 1x ./chaos/examples
	go test -ldflags='-s -w' -run '^$$' -bench . -benchtime 1x -timeout 90m ./chaos/internal/hunt
