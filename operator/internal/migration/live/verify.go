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
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// Verify compares the two specs, the members and their keyspaces, and prints what it compared. It writes nothing.
func (m *Migrator) Verify(ctx context.Context) error {
	if err := m.load(ctx); err != nil {
		return err
	}
	if m.migration == nil {
		return fmt.Errorf("no migration of %s is under way: begin with %s", m.Names, m.command("plan"))
	}
	if err := errors.Join(m.compareSpecs(ctx), m.compareMembers(ctx)); err != nil {
		return err
	}
	m.say("All agrees.")
	return nil
}

func (m *Migrator) compareSpecs(ctx context.Context) error {
	if m.old == nil {
		m.say("The old object is gone, so there is no spec to compare.\n")
		return nil
	}
	pods, err := m.livePods(ctx, m.from.Selector(m.Name))
	if err != nil {
		return err
	}
	if newestOldPod(pods) == nil {
		m.say("The old pods are gone, so there is no spec to compare.\n")
		return nil
	}
	converted, _, err := m.convert(*m.migration, pods)
	if err != nil {
		return err
	}
	if m.migration.TLS == nil && m.cluster.Spec.TLS == nil {
		converted.Spec.TLS = nil // An earlier plugin made the copy, which keeps its plain text without the field.
	}
	// A dry run fills in the defaults that the copy has got.
	var old *v1alpha1.EtcdCluster
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		old = &v1alpha1.EtcdCluster{}
		if err := m.Client.Get(ctx, m.key(), old); err != nil {
			return err
		}
		old.Spec = converted.Spec
		return m.Client.Update(ctx, old, client.DryRunAll)
	})
	before, beforeErr := flatten(old.Spec)
	after, afterErr := flatten(m.cluster.Spec)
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

// flatten gives each value of a spec as JSON, by its path.
func flatten(spec v1alpha1.EtcdClusterSpec) (map[string]string, error) {
	spec.Version = render.ProcessOf(spec).Version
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

// compareMembers asks etcd, and not the operator.
func (m *Migrator) compareMembers(ctx context.Context) error {
	pods, err := m.livePods(ctx, m.from.Selector(m.Name), m.Selector())
	if err != nil {
		return err
	}
	access, err := m.access(ctx, *m.migration)
	if err != nil {
		return err
	}
	via, why := m.probe(ctx, access, pods)
	if why != "" {
		return errors.New(why)
	}
	var problems []error
	var serving []string
	for _, peer := range via.Peers {
		name := podOf(peer)
		if why := trouble(peer, pods); why != "" {
			problems = append(problems, fmt.Errorf("member %s %s", name, why))
		} else if serving = append(serving, name); m.migration.Peers[name] != peer.URL && !m.IsPod(name) {
			problems = append(problems, fmt.Errorf("member %s is neither an old one nor Holdfast's", name))
		}
	}
	for _, name := range m.expectedMembers() {
		if !slices.Contains(serving, name) && len(problems) == 0 {
			problems = append(problems, fmt.Errorf("%s is not a member yet: see `kubectl holdfast status %s`", name, m.Name))
		}
	}
	hashes, err := m.hash(ctx, access, serving)
	if err != nil {
		return errors.Join(append(problems, err)...)
	}
	table := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEMBER\tPOD OF\tID\tCLUSTER ID\tVERSION\tCOMPACTED\tREVISION\tHASH")
	for _, member := range pods {
		h, ok := hashes[member.pod.Name]
		if !ok {
			continue
		}
		status, owner := member.probe.Status, map[bool]string{true: "old operator", false: "Holdfast"}[render.IsLegacyPod(member.pod)]
		fmt.Fprintf(table, "%s\t%s\t%x\t%x\t%s\t%d\t%d\t%08x\n", member.pod.Name, owner, status.ID, status.ClusterID, status.Version, max(0, h.Compacted), h.Revision, h.Hash)
		if hex(status.ClusterID) != m.migration.ClusterID {
			problems = append(problems, fmt.Errorf("member %s belongs to cluster %x, and the old cluster is %s", member.pod.Name, status.ClusterID, m.migration.ClusterID))
		} else if h != hashes[serving[0]] {
			problems = append(problems, fmt.Errorf("the keyspaces of %s and %s differ at revision %d", serving[0], member.pod.Name, h.Revision))
		}
	}
	fmt.Fprintln(table)
	return errors.Join(append(problems, table.Flush())...)
}

// expectedMembers are those that must serve before `finish`. An old member whose pod has ended is not among them.
func (m *Migrator) expectedMembers() (names []string) {
	if m.from.InPlace() && !m.migration.Committed() {
		return slices.Sorted(maps.Keys(m.migration.Peers))
	}
	for ordinal := range int(*m.cluster.Spec.Size) {
		names = append(names, m.Pod(ordinal))
	}
	return names
}

// hash has each member hash its keyspace at one revision. It begins again while a member lags behind that revision, or
// a compaction comes between them.
func (m *Migrator) hash(ctx context.Context, access targetOf, pods []string) (hashes map[string]members.Keyspace, err error) {
	ask := func(pod string, revision int64) (members.Keyspace, error) {
		ctx, cancel := context.WithTimeout(ctx, m.Timeout)
		defer cancel()
		return m.Members.Hash(ctx, access(pod), revision)
	}
	var first members.Keyspace
	err = m.poll(ctx, "the members to reach one revision", func() (bool, error) {
		hashes = map[string]members.Keyspace{}
		for _, pod := range pods {
			h, err := ask(pod, first.Revision)
			if errors.Is(err, rpctypes.ErrCompacted) {
				// etcd 3.5 hashes the revision of a compaction only as its newest.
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
