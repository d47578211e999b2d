package csidriver

import (
	"context"
	"log"
	"sync"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// nodeSocket is in the folder that the kubelet watches for plugins.
const nodeSocket = "/var/lib/kubelet/plugins_registry/" + driverName + ".sock"

// node is the CSI node service, which the kubelet calls.
type node struct {
	csi.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer
	name  string
	disks disks
	// offlineSizes holds, for each volume that expands offline, the size that its disk had when a pod last mounted it.
	offlineSizes sync.Map
}

// RunNode serves the kubelet of the named node until ctx ends. root is the folder of the volumes.
func RunNode(ctx context.Context, name, root string) error {
	n := &node{name: name, disks: disks(root)}
	return serve(ctx, nodeSocket, func(server *grpc.Server) {
		csi.RegisterNodeServer(server, n)
		registration.RegisterRegistrationServer(server, n)
	})
}

func (*node) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: driverName, Endpoint: nodeSocket, SupportedVersions: []string{"1.0.0"}}, nil
}

func (*node) NotifyRegistrationStatus(_ context.Context, s *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !s.PluginRegistered {
		log.Print("The kubelet has refused the driver: ", s.Error)
	}
	return &registration.RegistrationStatusResponse{}, nil
}

func (n *node) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: n.name}, nil
}

func (*node) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	response := &csi.NodeGetCapabilitiesResponse{}
	for _, call := range []csi.NodeServiceCapability_RPC_Type{csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME, csi.NodeServiceCapability_RPC_EXPAND_VOLUME} {
		response.Capabilities = append(response.Capabilities, &csi.NodeServiceCapability{Type: &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: call}}})
	}
	return response, nil
}

func (n *node) NodeStageVolume(_ context.Context, r *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	return &csi.NodeStageVolumeResponse{}, bind(n.disks.path(r.VolumeId), r.StagingTargetPath, false)
}

func (n *node) NodeUnstageVolume(_ context.Context, r *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	n.offlineSizes.Delete(r.VolumeId)
	return &csi.NodeUnstageVolumeResponse{}, unmount(r.StagingTargetPath)
}

func (n *node) NodePublishVolume(_ context.Context, r *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	if r.VolumeContext[expansionParameter] == "offline" && !mounted(r.TargetPath) {
		size, err := n.disks.size(r.VolumeId)
		if err != nil {
			return nil, err
		}
		n.offlineSizes.Store(r.VolumeId, size)
	}
	return &csi.NodePublishVolumeResponse{}, bind(r.StagingTargetPath, r.TargetPath, r.Readonly)
}

func (*node) NodeUnpublishVolume(_ context.Context, r *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, unmount(r.TargetPath)
}

func (n *node) NodeExpandVolume(_ context.Context, r *csi.NodeExpandVolumeRequest) (*csi.NodeExpandVolumeResponse, error) {
	bytes := r.CapacityRange.GetRequiredBytes()
	if seen, offline := n.offlineSizes.Load(r.VolumeId); offline && seen.(int64) < bytes {
		return nil, status.Error(codes.FailedPrecondition, "the file system cannot grow while the volume is in use")
	}
	return &csi.NodeExpandVolumeResponse{CapacityBytes: bytes}, growFileSystem(n.disks.path(r.VolumeId), bytes)
}
