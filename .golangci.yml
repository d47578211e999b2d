version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
  settings:
    # Imports run one way. docs/contributing.md has the map of the packages.
    depguard:
      rules:
        agent:
          files:
            - "**/operator/internal/agent/**"
            - "**/operator/internal/etcd/**"
            - "**/operator/internal/certs/**"
            - "**/operator/internal/backup/snapshot/**"
            - "**/operator/internal/backup/bucket/**"
            - "**/operator/internal/backup/chain/**"
            - "**/operator/internal/backup/follow/**"
            - "**/operator/internal/backup/replay/**"
            - "**/operator/internal/backup/store/**"
            - "**/operator/internal/backup/transfer/**"
          deny:
            - {pkg: k8s.io/api/, desc: &agent "the agent runs in every pod, and knows nothing of the Kubernetes API"}
            - {pkg: k8s.io/client-go, desc: *agent}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *agent}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster, desc: *agent}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/kube, desc: *agent}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/migration, desc: *agent}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/plugin, desc: *agent}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/localvolume, desc: *agent}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/backup/job, desc: *agent}
        values:
          files:
            - "**/operator/internal/cluster/state/**"
            - "**/operator/internal/cluster/render/**"
            - "**/operator/internal/cluster/observed/**"
            - "**/operator/internal/cluster/retention/**"
            - "**/operator/internal/kube/**"
            - "**/operator/internal/backup/job/**"
            - "**/operator/internal/migration/legacy/**"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster$, desc: &values "these packages are below the decisions and the reconcilers"}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/members, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/backup$, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/localvolume, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/migration/convert, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/migration/live, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/migration/objects, desc: *values}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/migration/survey, desc: *values}
        reconcilers:
          files:
            - "**/operator/internal/cluster/**"
            - "**/operator/internal/backup/**"
            - "**/operator/internal/localvolume/**"
            - "**/operator/internal/kube/**"
            - "**/operator/internal/migration/**"
            - "**/operator/internal/user/**"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/plugin, desc: &reconcilers "the operator does not depend on the kubectl plugin"}
        pure:
          files:
            - "**/operator/internal/cluster/decide/**"
            - "!$test"
          deny:
            - {pkg: context, desc: &pure "a decision does no I/O, and gets its keys and the time from outside"}
            - {pkg: os, desc: *pure}
            - {pkg: net, desc: *pure}
            - {pkg: crypto/rand, desc: *pure}
            - {pkg: math/rand, desc: *pure}
            - {pkg: k8s.io/client-go, desc: *pure}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/members, desc: *pure}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/etcd/client, desc: *pure}
        decide-view:
          files:
            - "**/operator/internal/cluster/decide/step/**"
            - "**/operator/internal/cluster/decide/view/**"
            - "**/operator/internal/cluster/decide/health/**"
            - "**/operator/internal/cluster/decide/pods/**"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/accept, desc: &decide-view "a view and a result are below the steps"}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/auth, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/backups, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/deletion, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/history, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/membership, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/migration, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/rollback, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/status, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/storage, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/tls, desc: *decide-view}
            - {pkg: github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/workload, desc: *decide-view}
        sim-api:
          files:
            - "**/sim/internal/api/**"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/controller, desc: &sim-api "the API server knows neither controllers nor nodes"}
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/node, desc: *sim-api}
        sim-controllers:
          files:
            - "**/sim/internal/controller/**"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/node, desc: &sim-controllers "a controller reaches a node only through the API"}
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/api/apiserver, desc: *sim-controllers}
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/api/registry, desc: *sim-controllers}
        sim-nodes:
          files:
            - "**/sim/internal/node/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/api, desc: &sim-nodes "a node reaches the API server only as a client"}
            - {pkg: github.com/holdfast-etcd/holdfast/sim/internal/controller/, desc: *sim-nodes}
        record:
          files:
            - "**/scenarios/internal/recorder/**"
            - "**/scenarios/internal/traffic/**"
            - "**/scenarios/internal/history/**"
            - "**/scenarios/internal/invariant/**"
            - "**/scenarios/internal/evidence/**"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/scenarios/internal/scene, desc: &record "what is recorded and judged does not depend on the steps"}
            - {pkg: github.com/holdfast-etcd/holdfast/scenarios/internal/step, desc: *record}
            - {pkg: github.com/holdfast-etcd/holdfast/scenarios/internal/promises, desc: *record}
            - {pkg: github.com/holdfast-etcd/holdfast/scenarios/internal/feature, desc: *record}
        scene:
          files:
            - "**/scenarios/internal/scene/**"
            - "**/scenarios/internal/step/**"
            - "**/scenarios/internal/promises/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-etcd/holdfast/scenarios/internal/steps, desc: &scene "a scene does not know which steps there are"}
            - {pkg: github.com/holdfast-etcd/holdfast/scenarios/internal/feature, desc: *scene}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep)$', msg: a decision takes the time from its observation}
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: operator/internal/cluster/decide/}
      # The simulator serves Endpoints for as long as Kubernetes does.
      - {linters: [staticcheck], path: sim/, text: 'SA1019: corev1\.Endpoint(s|Subset) '}
      # Older suites still set Args, and must hear that those flags have no effect either.
      - {linters: [staticcheck], path: sim/envtest/, text: 'SA1019: server\.Args '}
    generated: lax
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
