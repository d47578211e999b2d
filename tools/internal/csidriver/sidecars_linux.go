package csidriver

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/kubernetes-csi/csi-lib-utils/connection"
	"github.com/kubernetes-csi/csi-lib-utils/metrics"
	resizing "github.com/kubernetes-csi/external-resizer/v2/pkg/controller"
	resizerclient "github.com/kubernetes-csi/external-resizer/v2/pkg/csi"
	"github.com/kubernetes-csi/external-resizer/v2/pkg/resizer"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	provisioning "sigs.k8s.io/sig-storage-lib-external-provisioner/v13/controller"
)

const (
	workers     = 10
	callTimeout = time.Minute
	resync      = 10 * time.Minute
	// longestRetry is far below the sidecars' five minutes, which a test would have to wait out.
	longestRetry = 10 * time.Second
)

// RunController serves the controller service on a socket in the folder sockets, and runs the provisioner and the
// resizer as its clients, until ctx ends. root is the folder of the volumes.
func RunController(ctx context.Context, kube kubernetes.Interface, sockets, root string) error {
	c, socket := &controller{disks: disks(root), kube: kube}, filepath.Join(sockets, "csi.sock")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return serve(ctx, socket, func(server *grpc.Server) { csi.RegisterControllerServer(server, c) })
	})
	group.Go(func() error { return runProvisioner(ctx, kube, socket) })
	group.Go(func() error { return runResizer(ctx, c, socket) })
	return group.Wait()
}

func retries() workqueue.TypedRateLimiter[string] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, longestRetry)
}

func runResizer(ctx context.Context, c *controller, socket string) error {
	client, err := resizerclient.New(ctx, socket, callTimeout, metrics.NewCSIMetricsManager(driverName))
	if err != nil {
		return err
	}
	upstream, err := resizer.NewResizerFromClient(client, callTimeout, c.kube, driverName)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(c.kube, resync)
	r := resizing.NewResizeController(driverName, unlessNever{upstream, c}, c.kube, resync, factory, retries(), true, longestRetry)
	factory.Start(ctx.Done())
	r.Run(workers, ctx, new(sync.WaitGroup))
	return nil
}

// unlessNever keeps the resizer away from the volumes of a class that stands for a driver with no resizer.
type unlessNever struct {
	resizer.Resizer
	controller *controller
}

func (r unlessNever) CanSupport(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	if !r.Resizer.CanSupport(pv, claim) {
		return false
	}
	p, _ := r.controller.parametersOf(context.Background(), pv.Name) // The expansion itself reports an error.
	return p[expansionParameter] != "never"
}

func runProvisioner(ctx context.Context, kube kubernetes.Interface, socket string) error {
	conn, err := connection.Connect(ctx, socket, metrics.NewCSIMetricsManager(driverName))
	if err != nil {
		return err
	}
	provisioning.NewProvisionController(ctx, kube, driverName, provisioner{csi.NewControllerClient(conn)},
		provisioning.LeaderElection(false), provisioning.Threadiness(workers), provisioning.AddFinalizer(true),
		provisioning.RateLimiter(retries()), provisioning.RetryIntervalMax(longestRetry),
		provisioning.FailedProvisionThreshold(0), provisioning.FailedDeleteThreshold(0),
	).Run(ctx)
	return nil
}

// provisioner turns the provisioner library's requests into CSI calls. Upstream's own code for that depends on
// k8s.io/kubernetes.
type provisioner struct{ csi.ControllerClient }

func (p provisioner) Provision(ctx context.Context, o provisioning.ProvisionOptions) (*corev1.PersistentVolume, provisioning.ProvisioningState, error) {
	claim, mode := o.PVC.Spec, csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER
	if slices.Contains(claim.AccessModes, corev1.ReadWriteMany) || slices.Contains(claim.AccessModes, corev1.ReadOnlyMany) {
		if mode = csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER; o.SelectedNodeName != "" {
			return nil, provisioning.ProvisioningFinished, errors.New("a volume on one node only supports ReadWriteOnce and ReadWriteOncePod")
		}
	}
	if claim.Selector != nil || claim.DataSourceRef != nil {
		return nil, provisioning.ProvisioningFinished, errors.New("selectors and data sources are not supported")
	}
	created, err := p.CreateVolume(ctx, &csi.CreateVolumeRequest{
		Name: o.PVName, Parameters: o.StorageClass.Parameters, CapacityRange: &csi.CapacityRange{RequiredBytes: claim.Resources.Requests.Storage().Value()},
		VolumeCapabilities: []*csi.VolumeCapability{{
			AccessMode: &csi.VolumeCapability_AccessMode{Mode: mode}, AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{}},
		}},
	})
	if err != nil {
		return nil, provisioning.ProvisioningFinished, err
	}
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: o.PVName}, Spec: corev1.PersistentVolumeSpec{
		Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Resources.Requests.Storage()},
		AccessModes: claim.AccessModes, PersistentVolumeReclaimPolicy: *o.StorageClass.ReclaimPolicy,
	}}
	// The kubelet applies fsGroup only to a volume that names its file system.
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: created.Volume.VolumeId, VolumeAttributes: created.Volume.VolumeContext, FSType: "tmpfs"}
	if o.SelectedNodeName != "" {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{o.SelectedNodeName}}},
		}}}}
	}
	return pv, provisioning.ProvisioningFinished, nil
}

func (p provisioner) Delete(ctx context.Context, pv *corev1.PersistentVolume) error {
	if pv.Spec.CSI == nil {
		return errors.New("the volume is not one of a CSI driver")
	}
	_, err := p.DeleteVolume(ctx, &csi.DeleteVolumeRequest{VolumeId: pv.Spec.CSI.VolumeHandle})
	return err
}
