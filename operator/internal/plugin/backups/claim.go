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

// pseudoCluster is used in place of a cluster's name in the plugin's own Jobs. No cluster can have this name, so the
// operator leaves those Jobs alone.
const pseudoCluster = "kubectl.holdfast"

// claimAccess holds the flags for a short-lived pod that mounts a backup PVC. That pod needs neither a cluster nor the
// operator.
type claimAccess struct {
	claim, path, image string
	timeout            time.Duration
}

func (access *claimAccess) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&access.claim, "claim", "", "the claim")
	cmd.Flags().StringVar(&access.image, "image", "", "the operator's image; by default the one that members in the namespace use, or else "+version.Image())
	cmd.Flags().DurationVar(&access.timeout, "timeout", 10*time.Minute, "how long the pod on the claim may take to start and to verify a snapshot")
}

func (access claimAccess) checkPath() error {
	if access.path != "" && !filepath.IsLocal(access.path) {
		return fmt.Errorf("path %q leaves the volume: write it relative to the volume's root, with no %q in it", access.path, "..")
	}
	return nil
}

// withClaim starts the pod, lets work talk to it through a port-forward, and removes it. If this process dies first, the
// pod ends by itself.
func withClaim(ctx context.Context, s *session.Session, access claimAccess, kind job.Kind, work func(transfer.Client, protocol.Offer) error) error {
	key, err := transfer.NewKey()
	if err = errors.Join(err, access.checkPath()); err != nil {
		return err
	}
	spec := job.Spec{
		Names: render.Names{Namespace: s.Namespace, Name: pseudoCluster}, Kind: kind, Image: access.image,
		Claim: access.claim, Path: access.path, ClientKey: key.Fingerprint, Args: []string{"--idle=2m"},
	}
	if err := completeSpec(ctx, s, &spec); err != nil {
		return err
	}
	err = runJob(ctx, s, spec, key, access.timeout, work)
	if failure, ok := errors.AsType[*protocol.Failure](err); ok && failure.Cause == protocol.Vacant && !spec.OnlyBackups {
		return runJob(ctx, s, spec.WithFSGroup(), key, access.timeout, work)
	}
	return err
}

func runJob(ctx context.Context, s *session.Session, spec job.Spec, key transfer.Key, timeout time.Duration, work func(transfer.Client, protocol.Offer) error) error {
	created := spec.Job()
	created.Spec.TTLSecondsAfterFinished = new(int32(60))
	if err := s.Client.Create(ctx, created); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = s.Client.Delete(ctx, created, client.PropagationPolicy(metav1.DeletePropagationBackground))
	}()
	pod, offer, err := awaitOffer(ctx, s, spec, timeout)
	if err != nil {
		return err
	}
	return work(key.DialWith(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return podport.Dial(ctx, s.Config, pod.Namespace, pod.Name, job.StreamPort)
	}, offer.Key), offer)
}

// completeSpec fills in the Job's image, and gives its pod the settings of the cluster that backs up to the PVC, if
// there is one.
func completeSpec(ctx context.Context, s *session.Session, spec *job.Spec) error {
	var claim corev1.PersistentVolumeClaim
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: spec.Claim}, &claim); err != nil {
		return err
	}
	spec.OnlyBackups = render.HoldsOnlyBackups(&claim)
	// Both lists are optional, so errors are ignored for a user who lacks the RBAC permission to read them.
	var clusters v1alpha1.EtcdClusterList
	var pods corev1.PodList
	_ = s.Client.List(ctx, &clusters, client.InNamespace(s.Namespace))
	_ = s.Client.List(ctx, &pods, client.InNamespace(s.Namespace), client.HasLabels{v1alpha1.LabelCluster})
	for _, c := range clusters.Items {
		if backup := c.Spec.Backup; backup != nil && render.NamesOf(&c).BackupClaim(backup.Storage) == spec.Claim {
			spec.Cluster, spec.Capacity = &c, job.Capacity(backup.Storage, &claim)
		}
	}
	for _, pod := range pods.Items {
		for _, c := range pod.Spec.InitContainers {
			if len(c.Command) > 0 && c.Command[0] == render.AgentPath {
				spec.Image = cmp.Or(spec.Image, c.Image)
			}
		}
	}
	spec.Image = cmp.Or(spec.Image, version.Image())
	return nil
}

func awaitOffer(ctx context.Context, s *session.Session, spec job.Spec, timeout time.Duration) (pod *corev1.Pod, offer protocol.Offer, err error) {
	const stallTimeout = 15 * time.Second
	var told string
	err = wait.PollUntilContextTimeout(ctx, session.PollInterval, timeout, false, func(context.Context) (bool, error) {
		jobs, err := job.Observe(ctx, s.Client, s.Client, spec.Names, spec.Kind)
		status := jobs[spec.JobName()]
		if result, _, _ := status.Result(); result.Failure != nil {
			return false, fmt.Errorf("%s on claim %s: %w", cmp.Or(spec.Path, "the volume"), spec.Claim, result.Failure)
		}
		if _, obstacle := status.Obstacle(time.Now(), stallTimeout); obstacle != "" && obstacle != told {
			told = obstacle
			fmt.Fprintln(s.ErrOut, obstacle+".")
		}
		if pod = status.Pod; pod == nil || pod.Status.Phase != corev1.PodRunning {
			return false, err
		}
		body, err := s.Probe(ctx, s.Namespace, pod.Name, protocol.OfferPath)
		if apierrors.IsForbidden(err) {
			return false, err
		}
		return json.Unmarshal(body, &offer) == nil && offer.Client == spec.ClientKey, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = fmt.Errorf("the pod on claim %s was not ready within %s", spec.Claim, timeout)
	}
	return pod, offer, err
}
