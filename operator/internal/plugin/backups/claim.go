package backups

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/transfer"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
	"github.com/holdfast-etcd/holdfast/operator/internal/version"
	"github.com/holdfast-etcd/holdfast/operator/podport"
)

// pseudoCluster stands for a cluster's name in the plugin's own Jobs. No cluster can have it, so the operator leaves them alone.
const pseudoCluster = "kubectl.holdfast"

// claimAccess is a short-lived pod on a backup claim, which needs neither a cluster nor the operator.
type claimAccess struct {
	claim, path, image string
	timeout            time.Duration
}

func (v *claimAccess) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&v.claim, "claim", "", "the claim")
	cmd.Flags().StringVar(&v.image, "image", "", "the operator's image; by default the one that members in the namespace use, or else "+version.Image())
	cmd.Flags().DurationVar(&v.timeout, "timeout", 10*time.Minute, "how long the pod on the claim may take to start and to verify a snapshot")
}

func (v claimAccess) checkPath() error {
	if v.path != "" && !filepath.IsLocal(v.path) {
		return fmt.Errorf("path %q leaves the volume: write it relative to the volume's root, with no %q in it", v.path, "..")
	}
	return nil
}

// withClaim starts the pod, lets work talk to it through a port-forward, and removes it. If this process dies first, the
// pod ends by itself.
func withClaim(ctx context.Context, s *session.Session, v claimAccess, kind job.Kind, work func(transfer.Client, protocol.Offer) error) error {
	key, err := transfer.NewKey()
	if err = errors.Join(err, v.checkPath()); err != nil {
		return err
	}
	o := job.Spec{
		Names: render.Names{Namespace: s.Namespace, Name: pseudoCluster}, Kind: kind, Image: v.image,
		Claim: v.claim, Path: v.path, ClientKey: key.Fingerprint, Args: []string{"--idle=2m"},
	}
	if err := completeSpec(ctx, s, &o); err != nil {
		return err
	}
	err = runJob(ctx, s, o, key, v.timeout, work)
	if failure, ok := errors.AsType[*protocol.Failure](err); ok && failure.Cause == protocol.Vacant && !o.OnlyBackups {
		return runJob(ctx, s, o.WithFSGroup(), key, v.timeout, work)
	}
	return err
}

func runJob(ctx context.Context, s *session.Session, o job.Spec, key transfer.Key, timeout time.Duration, work func(transfer.Client, protocol.Offer) error) error {
	created := o.Job()
	created.Spec.TTLSecondsAfterFinished = new(int32(60))
	if err := s.Client.Create(ctx, created); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = s.Client.Delete(ctx, created, client.PropagationPolicy(metav1.DeletePropagationBackground))
	}()
	pod, offer, err := awaitOffer(ctx, s, o, timeout)
	if err != nil {
		return err
	}
	return work(key.DialWith(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return podport.Dial(ctx, s.Config, pod.Namespace, pod.Name, job.StreamPort)
	}, offer.Key), offer)
}

// completeSpec has the pod run as the cluster that backs up to the claim does, if there is one.
func completeSpec(ctx context.Context, s *session.Session, o *job.Spec) error {
	var claim corev1.PersistentVolumeClaim
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: o.Claim}, &claim); err != nil {
		return err
	}
	o.OnlyBackups = render.HoldsOnlyBackups(&claim)
	// Neither list is needed, so a user who may not read them goes on without.
	var clusters v1alpha1.EtcdClusterList
	var pods corev1.PodList
	_ = s.Client.List(ctx, &clusters, client.InNamespace(s.Namespace))
	_ = s.Client.List(ctx, &pods, client.InNamespace(s.Namespace), client.HasLabels{v1alpha1.LabelCluster})
	for _, c := range clusters.Items {
		if spec := c.Spec.Backup; spec != nil && render.NamesOf(&c).BackupClaim(spec.Storage) == o.Claim {
			o.Cluster, o.Capacity = &c, job.Capacity(spec.Storage, &claim)
		}
	}
	for _, pod := range pods.Items {
		for _, c := range pod.Spec.InitContainers {
			if len(c.Command) > 0 && c.Command[0] == render.AgentPath {
				o.Image = cmp.Or(o.Image, c.Image)
			}
		}
	}
	o.Image = cmp.Or(o.Image, version.Image())
	return nil
}

func awaitOffer(ctx context.Context, s *session.Session, o job.Spec, timeout time.Duration) (pod *corev1.Pod, offer protocol.Offer, err error) {
	const stallTimeout = 15 * time.Second
	var told string
	err = wait.PollUntilContextTimeout(ctx, session.PollInterval, timeout, false, func(context.Context) (bool, error) {
		runs, err := job.Observe(ctx, s.Client, s.Client, o.Names, o.Kind)
		run := runs[o.JobName()]
		if result, _, _ := run.Result(); result.Failure != nil {
			return false, fmt.Errorf("%s on claim %s: %w", cmp.Or(o.Path, "the volume"), o.Claim, result.Failure)
		}
		if _, obstacle := run.Obstacle(time.Now(), stallTimeout); obstacle != "" && obstacle != told {
			told = obstacle
			fmt.Fprintln(s.ErrOut, obstacle+".")
		}
		if pod = run.Pod; pod == nil || pod.Status.Phase != corev1.PodRunning {
			return false, err
		}
		body, err := s.Probe(ctx, s.Namespace, pod.Name, protocol.OfferPath)
		if apierrors.IsForbidden(err) {
			return false, err
		}
		return json.Unmarshal(body, &offer) == nil && offer.Client == o.ClientKey, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = fmt.Errorf("the pod on claim %s was not ready within %s", o.Claim, timeout)
	}
	return pod, offer, err
}
