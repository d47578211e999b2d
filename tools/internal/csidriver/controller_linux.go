package csidriver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const slowExpansion = 20 * time.Second

// controller is the CSI controller service, which the provisioner and the resizer call.
type controller struct {
	csi.UnimplementedControllerServer
	disks disks
	kube  kubernetes.Interface
}

func (*controller) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	response := &csi.ControllerGetCapabilitiesResponse{}
	for _, call := range []csi.ControllerServiceCapability_RPC_Type{csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME, csi.ControllerServiceCapability_RPC_EXPAND_VOLUME} {
		response.Capabilities = append(response.Capabilities, &csi.ControllerServiceCapability{
			Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: call}},
		})
	}
	return response, nil
}

func (c *controller) CreateVolume(_ context.Context, r *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	bytes, mode := r.CapacityRange.GetRequiredBytes(), "0755"
	if err := parameters(r.Parameters).admit(bytes); err != nil {
		return nil, err
	}
	// The kubelet applies no fsGroup to a volume that nodes share, so it is open to all, as on many file servers.
	if slices.ContainsFunc(r.VolumeCapabilities, func(v *csi.VolumeCapability) bool {
		return v.AccessMode.Mode == csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER
	}) {
		mode = "0777"
	}
	volume := &csi.Volume{VolumeId: r.Name, CapacityBytes: bytes, VolumeContext: map[string]string{pathAttribute: c.disks.path(r.Name)}}
	maps.Copy(volume.VolumeContext, r.Parameters)
	return &csi.CreateVolumeResponse{Volume: volume}, c.disks.create(r.Name, bytes, cmp.Or(r.Parameters[modeParameter], mode))
}

func (c *controller) DeleteVolume(_ context.Context, r *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	return &csi.DeleteVolumeResponse{}, c.disks.remove(r.VolumeId)
}

func (c *controller) ControllerExpandVolume(ctx context.Context, r *csi.ControllerExpandVolumeRequest) (*csi.ControllerExpandVolumeResponse, error) {
	p, err := c.parametersOf(ctx, r.VolumeId)
	if err != nil {
		return nil, err
	}
	size, err := c.disks.size(r.VolumeId)
	if err != nil {
		return nil, err
	}
	if wanted := r.CapacityRange.GetRequiredBytes(); wanted > size {
		if err := p.admit(wanted); err != nil {
			return nil, err
		}
		if err := awaitBackEnd(ctx, p); err != nil {
			return nil, err
		}
		size = wanted
	}
	return &csi.ControllerExpandVolumeResponse{CapacityBytes: size, NodeExpansionRequired: true}, c.disks.setSize(r.VolumeId, size)
}

func awaitBackEnd(ctx context.Context, p parameters) error {
	switch p[expansionParameter] {
	case "error":
		return status.Error(codes.Internal, "the back end failed to expand the volume")
	case "slow":
		select {
		case <-time.After(slowExpansion):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// parametersOf returns those of a volume's StorageClass as it is now, so that a test can mend the back end by creating
// the class again. With no class, they are those that the volume was made with.
func (c *controller) parametersOf(ctx context.Context, volume string) (parameters, error) {
	pv, err := c.kube.CoreV1().PersistentVolumes().Get(ctx, volume, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	class, err := c.kube.StorageV1().StorageClasses().Get(ctx, pv.Spec.StorageClassName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || pv.Spec.StorageClassName == "" {
		return pv.Spec.CSI.VolumeAttributes, nil
	}
	return class.Parameters, err
}
