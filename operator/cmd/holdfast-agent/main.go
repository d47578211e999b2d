// Command holdfast-agent guards a member's volume. It runs in pods, where the operator puts it.
package main

import "github.com/holdfast-etcd/holdfast/operator/agent"

func main() { agent.Main() }
