package csidriver

import (
	"context"
	"errors"
	"net"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
)

// identity is the CSI service that both the controller and each node offer.
type identity struct {
	csi.UnimplementedIdentityServer
}

func (identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: driverName, VendorVersion: "test"}, nil
}

func (identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{
		{Type: &csi.PluginCapability_Service_{Service: &csi.PluginCapability_Service{Type: csi.PluginCapability_Service_CONTROLLER_SERVICE}}},
	}}, nil
}

func (identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

// serve serves the identity service, and those that register adds, on a socket until ctx ends.
func serve(ctx context.Context, socket string, register func(*grpc.Server)) error {
	removeErr := os.RemoveAll(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return errors.Join(removeErr, err)
	}
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, identity{})
	register(server)
	defer context.AfterFunc(ctx, server.Stop)()
	return server.Serve(listener)
}
