package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/members"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/objects"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/survey"
)

// Verify compares the two specs, the members and their keyspaces, and prints what it compared. It writes nothing.
func Verify(ctx context.Context, m *objects.Pair) error {
	if err := m.Load(ctx); err != nil {
		return err
	}
	if m.Migration == nil {
		return fmt.Errorf("no migration of %s is under way: begin with %s", m.Names, m.Command("plan"))
	}
	if err := errors.Join(compareSpecs(ctx, m), compareMembers(ctx, m)); err != nil {
		return err
	}
	m.Say("All agrees.")
	return nil
}

func compareSpecs(ctx context.Context, m *objects.Pair) error {
	if m.Old == nil {
		m.Say("The old object is gone, so there is no spec to compare.\n")
		return nil
	}
	pods, err := survey.LivePods(ctx, m, m.From.Selector(m.Name))
	if err != nil {
		return err
	}
	if survey.NewestOldPod(pods) == nil {
		m.Say("The old pods are gone, so there is no spec to compare.\n")
		return nil
	}
	converted, _, err := survey.Convert(m, *m.Migration, pods)
	if err != nil {
		return err
	}
	if m.Migration.TLS == nil && m.Cluster.Spec.TLS == nil {
		converted.Spec.TLS = nil // An older plugin left spec.tls unset, and such a cluster stays in plain text.
	}
	// Apply the converted spec as a dry-run update, so that it gets the same defaults as the live EtcdCluster.
	var old *v1alpha1.EtcdCluster
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		old = &v1alpha1.EtcdCluster{}
		if err := m.Client.Get(ctx, m.Key(), old); err != nil {
			return err
		}
		old.Spec = converted.Spec
		return m.Client.Update(ctx, old, client.DryRunAll)
	})
	before, beforeErr := flatten(old.Spec)
	after, afterErr := flatten(m.Cluster.Spec)
	if err := cmp.Or(err, beforeErr, afterErr); err != nil {
		return err
	}
	fields := maps.Clone(before)
	maps.Copy(fields, after)
	var differing []string
	table := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FIELD\tOLD, CONVERTED\tHOLDFAST")
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		now := "same"
		if before[field] != after[field] {
			now, differing = cmp.Or(after[field], "-"), append(differing, field)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", field, cmp.Or(before[field], "-"), now)
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil || len(differing) == 0 {
		return err
	}
	return fmt.Errorf("the specs differ in %s. If you meant that, `finish` takes the new one", strings.Join(differing, ", "))
}

// flatten maps the path of each leaf of a spec, such as spec.etcdOptions[0], to its value as JSON. The version always
// gets a leading v.
func flatten(spec v1alpha1.EtcdClusterSpec) (map[string]string, error) {
	spec.Version = state.ProcessOf(spec).Version
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	flat := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if mapping, ok := value.(map[string]any); ok && len(mapping) > 0 {
			for key, inner := range mapping {
				walk(path+"."+key, inner)
			}
		} else if list, ok := value.([]any); ok {
			for i, item := range list {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		} else {
			text, _ := json.Marshal(value) // It has come from JSON.
			flat[path] = string(text)
		}
	}
	walk("spec", content)
	return flat, err
}

// compareMembers checks that every member serves, belongs to the old cluster, and has the same keyspace. It asks etcd
// itself, and does not rely on the operator's status.
func compareMembers(ctx context.Context, m *objects.Pair) error {
	pods, err := survey.LivePods(ctx, m, m.From.Selector(m.Name), m.Selector())
	if err != nil {
		return err
	}
	access, err := survey.Access(ctx, m, *m.Migration)
	if err != nil {
		return err
	}
	via, why := survey.Probe(ctx, m, access, pods)
	if why != "" {
		return errors.New(why)
	}
	var problems []error
	var serving []string
	for _, peer := range via.Peers {
		name := survey.PodOf(peer)
		if why := survey.Trouble(peer, pods); why != "" {
			problems = append(problems, fmt.Errorf("member %s %s", name, why))
		} else if serving = append(serving, name); m.Migration.Peers[name] != peer.URL && !m.IsPod(name) {
			problems = append(problems, fmt.Errorf("member %s is neither an old one nor Holdfast's", name))
		}
	}
	for _, name := range expectedMembers(m) {
		if !slices.Contains(serving, name) && len(problems) == 0 {
			problems = append(problems, fmt.Errorf("%s is not a member yet: see `kubectl holdfast status %s`", name, m.Name))
		}
	}
	hashes, err := hashKeyspaces(ctx, m, access, serving)
	if err != nil {
		return errors.Join(append(problems, err)...)
	}
	table := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEMBER\tPOD OF\tID\tCLUSTER ID\tVERSION\tCOMPACTED\tREVISION\tHASH")
	for _, member := range pods {
		h, ok := hashes[member.Pod.Name]
		if !ok {
			continue
		}
		status, owner := member.Probe.Status, map[bool]string{true: "old operator", false: "Holdfast"}[render.IsLegacyPod(member.Pod)]
		fmt.Fprintf(table, "%s\t%s\t%x\t%x\t%s\t%d\t%d\t%08x\n", member.Pod.Name, owner, status.ID, status.ClusterID, status.Version, max(0, h.Compacted), h.Revision, h.Hash)
		if observed.FormatID(status.ClusterID) != m.Migration.ClusterID {
			problems = append(problems, fmt.Errorf("member %s belongs to cluster %x, and the old cluster is %s", member.Pod.Name, status.ClusterID, m.Migration.ClusterID))
		} else if h != hashes[serving[0]] {
			problems = append(problems, fmt.Errorf("the keyspaces of %s and %s differ at revision %d", serving[0], member.Pod.Name, h.Revision))
		}
	}
	fmt.Fprintln(table)
	return errors.Join(append(problems, table.Flush())...)
}

// expectedMembers returns the members that must serve before `finish`. An old member whose pod has ended is not among
// them.
func expectedMembers(m *objects.Pair) (names []string) {
	if m.From.InPlace() && !m.Migration.Committed() {
		return slices.Sorted(maps.Keys(m.Migration.Peers))
	}
	for ordinal := range int(*m.Cluster.Spec.Size) {
		names = append(names, m.Pod(ordinal))
	}
	return names
}

// hashKeyspaces has each member hash its keyspace at one revision. It begins again while a member lags behind that
// revision, or a compaction comes between them.
func hashKeyspaces(ctx context.Context, m *objects.Pair, access survey.TargetOf, pods []string) (hashes map[string]members.Keyspace, err error) {
	ask := func(pod string, revision int64) (members.Keyspace, error) {
		ctx, cancel := context.WithTimeout(ctx, m.Timeout)
		defer cancel()
		return m.Members.Hash(ctx, access(pod), revision)
	}
	var first members.Keyspace
	err = m.Poll(ctx, "the members to reach one revision", func() (bool, error) {
		hashes = map[string]members.Keyspace{}
		for _, pod := range pods {
			h, err := ask(pod, first.Revision)
			if errors.Is(err, rpctypes.ErrCompacted) {
				// etcd 3.5 hashes at the revision of a compaction only if that is requested as the newest revision, by
				// passing 0.
				h, err = ask(pod, 0)
			}
			switch {
			case errors.Is(err, rpctypes.ErrFutureRev):
				return false, nil
			case err != nil:
				return false, fmt.Errorf("member %s gave no hash: %w", pod, err)
			case first.Revision == 0:
				first = h
			case h.Revision != first.Revision || h.Compacted != first.Compacted:
				first = members.Keyspace{}
				return false, nil
			}
			hashes[pod] = h
		}
		return true, nil
	})
	return hashes, err
}
