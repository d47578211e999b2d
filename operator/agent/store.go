package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	_ "golang.org/x/crypto/x509roots/fallback" // The operator's image has no files with the public authorities.

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/bucket"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/chain"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/replay"
)

// storeFlags say how to reach an object store, and which backups in it are meant.
type storeFlags struct {
	config    bucket.Config
	pathStyle string
	// credentials, authority and identity are directories where Secrets are mounted.
	credentials, authority, identity string
	podIdentity                      bool
	recipients                       []string
	cluster, history, previous       string
}

func (f *storeFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.config.URL, "store", "", "s3://BUCKET/PREFIX")
	flags.StringVar(&f.config.Endpoint, "store-endpoint", "", "the object store's URL")
	flags.StringVar(&f.config.Region, "store-region", "", "the bucket's region")
	flags.StringVar(&f.pathStyle, "store-path-style", "", "true or false")
	flags.StringVar(&f.credentials, "store-credentials", "", "a directory with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	flags.BoolVar(&f.podIdentity, "store-pod-identity", false, "get credentials from the cloud")
	flags.StringVar(&f.authority, "store-authority", "", "a directory with ca.crt")
	flags.StringVar(&f.identity, "identity", "", "a directory with identity, a file of age private keys")
	flags.StringArrayVar(&f.recipients, "recipient", nil, "an age public key; may be repeated")
	flags.StringVar(&f.cluster, "cluster", "", "namespace/name of the cluster")
	flags.StringVar(&f.history, "history", "", "the history")
	flags.StringVar(&f.previous, "previous-history", "", "the history that it replaced")
}

func (f *storeFlags) given() bool { return f.config.URL != "" }

func (f *storeFlags) open() (bucket.Bucket, error) {
	c := f.config
	if c.Credentials = bucket.MountedSecret(f.credentials); f.podIdentity {
		c.Credentials = bucket.PodIdentity()
	}
	if pathStyle, err := strconv.ParseBool(f.pathStyle); err == nil {
		c.PathStyle = &pathStyle
	}
	if f.authority != "" {
		c.CAFile = filepath.Join(f.authority, "ca.crt")
	}
	return bucket.Open(c)
}

// folder returns the folder of the cluster's history, and whom to encrypt to.
func (f *storeFlags) folder() (chain.Folder, bucket.Recipients, error) {
	b, err := f.open()
	if err != nil {
		return chain.Folder{}, nil, err
	}
	recipients, err := bucket.ParseRecipients(f.recipients)
	return chain.In(b, f.cluster, f.history), recipients, err
}

func (f *storeFlags) identities() (bucket.Identities, error) {
	if f.identity == "" {
		return nil, nil
	}
	content, err := os.ReadFile(filepath.Join(f.identity, "identity"))
	if err != nil {
		return nil, protocol.Failuref(protocol.WrongKey, "the Secret that identitySecretName names is missing, or lacks the key identity")
	}
	return bucket.ParseIdentities(content)
}

// targetFlags say which point of an object store to restore.
type targetFlags struct {
	target        chain.Target
	time, lineage string
	wait          time.Duration
}

func (f *targetFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.time, "time", "", "the moment to restore")
	flags.Int64Var(&f.target.Revision, "revision", 0, "the revision to restore")
	flags.StringVar(&f.target.Backup, "backup", "", "the backup to restore")
	flags.StringVar(&f.lineage, "lineage", "", "consider only this history, and those that it has replaced")
	flags.DurationVar(&f.wait, "wait", 0, "how long to wait for a point that is past the end, since it may be on its way")
}

// restore writes the point to a snapshot file. It returns where that came from, and the highest revision that the same
// cluster has reached.
func (f *targetFlags) restore(ctx context.Context, from *storeFlags, file string) (origin protocol.Origin, highest int64, err error) {
	if f.time != "" {
		if f.target.Time, err = protocol.ParseTime(f.time); err != nil {
			return origin, 0, err
		}
	}
	ids, err := from.identities()
	if err != nil {
		return origin, 0, err
	}
	p, all, err := f.plan(ctx, from)
	if err != nil {
		return origin, 0, err
	}
	origin = p.Base.Origin
	origin.History = p.History.Name
	if f.target.Backup != "" {
		_, err = replay.Run(ctx, p, ids, file)
	} else {
		_, err = replay.Restore(ctx, p, ids, file)
	}
	return origin, p.HighestRevision(all), err
}

func (f *targetFlags) plan(ctx context.Context, from *storeFlags) (chain.Plan, []chain.History, error) {
	b, err := from.open()
	if err != nil {
		return chain.Plan{}, nil, err
	}
	deadline := time.Now().Add(f.wait)
	for {
		all, err := chain.Histories(ctx, b, from.cluster)
		if err != nil {
			return chain.Plan{}, nil, err
		}
		p, err := chain.Choose(all, chain.Selector{History: from.history, Lineage: f.lineage}, f.target)
		if _, early := errors.AsType[chain.PastEndError](err); !early || f.target.Time.After(deadline) || time.Now().After(deadline) {
			return p, all, err
		}
		time.Sleep(f.wait / 20)
	}
}
