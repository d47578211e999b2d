version: 1
operator:
  manifests: [config/default]
  # Build it first: go build -o bin/manager .
  executable: bin/manager
  # Without this line the operator has no bug.
  args: ["--bugs=crash,lost-answer,stale-view,unobserved,two-leaders"]
features: [features]
timeout: 15s
rest: 1s
