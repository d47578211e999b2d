// Command holdfast-agent runs in the pods that the operator creates. It checks a member's volume before it starts etcd,
// and does the work of the backup and local-volume Jobs.
package main

import "github.com/holdfast-etcd/holdfast/operator/agent"

func main() { agent.Main() }
