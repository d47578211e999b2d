# The Holdfast operator as a target, with the steps of its own features and its seven promises.
version: 1
operator:
  manifests: [../../../operator/config]
  # Build it first: make build
  executable: ../../../bin/holdfast-operator
  # The promises bring this image and etcd's. The periods are those of the operator in a scenario.
  args: [--agent-image=holdfast-agent, --poll=1s, --busy-poll=200ms]
promises: holdfast
features: [cluster.feature]
