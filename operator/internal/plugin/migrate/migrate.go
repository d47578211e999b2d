// Package migrate is the part of the kubectl plugin that converts and migrates the clusters of older operators.
package migrate

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/members"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/live"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
	"github.com/holdfast-etcd/holdfast/operator/podport"
)

// memberTimeout is how long a member may take to answer through a port-forward.
const memberTimeout = 10 * time.Second

// Command returns `kubectl holdfast migrate`.
func Command(s *session.Session) *cobra.Command {
	var m objects.Pair
	var yes bool
	cmd := &cobra.Command{Use: "migrate", Short: "Move a running cluster from an older etcd operator to Holdfast, reversibly"}
	add := func(verb, short string, run func(context.Context, *objects.Pair) error) *cobra.Command {
		sub := &cobra.Command{
			Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				m.Names, m.Client, m.Out = render.Names{Namespace: s.Namespace, Name: args[0]}, s.Client, s.Out
				m.Members = members.New(func(ctx context.Context, _, address string) (net.Conn, error) { return dialPod(ctx, s, address) }, memberTimeout)
				return run(cmd.Context(), &m)
			},
		}
		cmd.AddCommand(sub)
		return sub
	}
	plan := add("plan", "Show each step and each obstacle, and change nothing", live.Plan)
	start := add("start", "Freeze the old object, and copy it to an EtcdCluster", live.Start)
	add("verify", "Compare the two specs, the members, and the keyspace's hash", live.Verify)
	add("revert", "Hand the cluster back to the old operator", live.Revert)
	finish := add("finish", "Replace the old pods, and delete the old object; this cannot be undone", func(ctx context.Context, m *objects.Pair) error {
		return live.Finish(ctx, m, func() error {
			if yes {
				return nil
			}
			return s.Confirm(ctx, m.Name)
		})
	})
	finish.Flags().BoolVar(&yes, "yes", false, "do not ask for confirmation")
	cmd.PersistentFlags().DurationVar(&m.Timeout, "timeout", 10*time.Minute, "how long to wait for each stage")
	for _, sub := range []*cobra.Command{plan, start} {
		sub.Flags().StringVar(&m.CredentialsSecret, "credentials-secret", "", "a Secret with the username and password of a root user, if etcd's authentication is on")
		sub.Flags().StringVar(&m.ClientSecretName, "client-secret", "", "a Secret with a client's certificate, if the members speak TLS (default: the old object's operatorSecret, or else NAME-client-tls)")
	}
	for _, sub := range []*cobra.Command{plan, start, finish} {
		sub.Flags().BoolVar(&m.OperatorStopped, "old-operator-stopped", false, "do not look for the old operator")
	}
	return cmd
}

// dialPod opens a port-forward to an address of the form POD:PORT.
func dialPod(ctx context.Context, s *session.Session, address string) (net.Conn, error) {
	pod, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, err
	}
	return podport.Dial(ctx, s.Config, s.Namespace, pod, port)
}
