package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/bucket"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/replay"
	"github.com/holdfast-etcd/holdfast/operator/internal/bytesize"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
)

// bucketAccess holds the flags with which the plugin itself reads an object store. That needs no Kubernetes.
type bucketAccess struct {
	bucket.Config
	pathStyle bool
	cluster   string
}

// bucketFlags are the flags that mean nothing without --url.
var bucketFlags = []string{"endpoint", "region", "path-style", "ca-file", "cluster-name", "to", "history"}

func (access *bucketAccess) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&access.URL, session.FlagURL, "", "s3://BUCKET/PREFIX; credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials")
	cmd.Flags().StringVar(&access.Endpoint, "endpoint", "", "the object store's server, such as https://s3.example.com; by default Amazon S3")
	cmd.Flags().StringVar(&access.Region, "region", "", "the bucket's region; by default the server is asked")
	cmd.Flags().BoolVar(&access.pathStyle, "path-style", false, "put the bucket's name in the path; by default that depends on the endpoint")
	cmd.Flags().StringVar(&access.CAFile, "ca-file", "", "a file with the authority of the server's certificate")
	cmd.Flags().StringVar(&access.cluster, "cluster-name", "", "only the backups of this cluster, as NAME or NAMESPACE/NAME")
	cmd.MarkFlagsMutuallyExclusive(session.FlagURL, "claim")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, flag := range bucketFlags {
			if cmd.Flags().Changed(flag) && access.URL == "" {
				return fmt.Errorf("--%s is for an object store: add --url", flag)
			}
		}
		if cmd.Flags().Changed("path-style") {
			access.PathStyle = &access.pathStyle
		}
		return nil
	}
}

func (access bucketAccess) histories(ctx context.Context) ([]chain.History, error) {
	access.Credentials = bucket.UserCredentials()
	b, err := bucket.Open(access.Config)
	if err != nil {
		return nil, err
	}
	return chain.Histories(ctx, b, access.cluster)
}

// listBucket prints each history's snapshots, and what its continuous backup can restore.
func listBucket(ctx context.Context, s *session.Session, access bucketAccess) error {
	all, err := access.histories(ctx)
	if err != nil {
		return err
	}
	for i, h := range all {
		if i > 0 {
			fmt.Fprintln(s.Out)
		}
		fmt.Fprintf(s.Out, "Cluster %s, history %s", printable(h.Cluster), printable(h.Name))
		if h.Previous != "" {
			fmt.Fprintf(s.Out, ", which came from %s", printable(h.Previous))
		}
		fmt.Fprintln(s.Out)
		printWindow(s, h.Window())
		for _, unusable := range h.Unusable {
			fmt.Fprintf(s.Out, "  Cannot be used: %s\n", printable(unusable.Why))
		}
		table := tabwriter.NewWriter(s.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "  BACKUP\tKIND\tTIME\tSIZE\tREVISION\tETCD\tOBJECT")
		for _, one := range h.Snapshots {
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%d\t%s\t%s\n", printable(one.Path), printable(string(one.Kind)), chain.FormatTime(one.Time), bytesize.Format(one.Size),
				one.Revision, printable(session.Dash(cmp.Or(one.EtcdVersion, one.DataVersion))), printable(h.URL(one.Object)))
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func printWindow(s *session.Session, w *protocol.Window) {
	if w == nil {
		return
	}
	point := func(p protocol.Point) string {
		return fmt.Sprintf("%s (revision %d)", chain.FormatTime(p.Time), p.Revision)
	}
	fmt.Fprintf(s.Out, "  Can be restored from %s to %s\n", point(w.Earliest), point(w.Latest))
	for _, gap := range w.Gaps {
		kind := map[bool]string{true: "whose revisions are lost", false: "which can be restored only by revision"}[gap.Lost]
		fmt.Fprintf(s.Out, "  Gap between %s and %s, %s\n", point(gap.From), point(gap.To), kind)
	}
}

// parseTarget reads the value of --to. A name of only digits is a revision, and one with a colon is a time, since no
// EtcdBackup's name has one.
func parseTarget(to string) (t chain.Target, err error) {
	switch to = strings.TrimSpace(to); {
	case to == "":
	case strings.Trim(to, "-+0123456789") == "" && strings.LastIndexAny(to, "-+") <= 0:
		if t.Revision, err = strconv.ParseInt(to, 10, 64); err != nil || t.Revision < 1 {
			return t, fmt.Errorf("--to %s is not a revision, which is 1 or more", to)
		}
	case strings.Contains(to, ":"):
		t.Time, err = protocol.ParseTime(to)
	default:
		t.Backup = to
	}
	return t, err
}

// largestIdentity limits what is read of a file of private keys.
const largestIdentity = 64 << 10

// readIdentity returns the content of a file of age private keys, and the keys. Both are nil if no file is named.
func readIdentity(file string) ([]byte, bucket.Identities, error) {
	if file == "" {
		return nil, nil, nil
	}
	if strings.Contains(strings.ToUpper(file), "AGE-SECRET-KEY-") {
		return nil, nil, errors.New("--identity takes the name of a file, and not the key itself")
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, largestIdentity))
	if err != nil {
		return nil, nil, err
	}
	ids, err := bucket.ParseIdentities(content)
	if err != nil {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return content, ids, err
}

// pointFlags choose a point in an object store, and the key that opens it.
type pointFlags struct{ to, history, identity string }

func (f *pointFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.to, "to", "", "a time such as 2026-12-29T10:00:00Z, a revision, or the name of a backup")
	cmd.Flags().StringVar(&f.history, "history", "", "the history that is meant, as backup list shows it")
	cmd.Flags().StringVar(&f.identity, "identity", "", "a file from age-keygen, whose key opens the backups")
}

// downloadPoint writes a point of an object store to a file, and returns its revision.
func downloadPoint(ctx context.Context, access bucketAccess, f pointFlags, file string) (int64, error) {
	target, err := parseTarget(f.to)
	if err != nil {
		return 0, err
	}
	_, ids, err := readIdentity(f.identity)
	if err != nil {
		return 0, err
	}
	all, err := access.histories(ctx)
	if err != nil {
		return 0, err
	}
	p, err := chain.Choose(all, chain.Selector{History: f.history}, target)
	if err != nil {
		return 0, err
	}
	if target.Backup != "" {
		return replay.Run(ctx, p, ids, file)
	}
	return replay.Restore(ctx, p, ids, file)
}
