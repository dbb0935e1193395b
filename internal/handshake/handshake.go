// Package handshake is the go-plugin side of the contract: one gRPC method that
// trades a plugin's setup for its manifest. All later work goes over the bus.
//
//	service verboo.Plugin {
//	  rpc Start(google.protobuf.StringValue) returns (google.protobuf.StringValue);
//	}
//
// Both strings are JSON, so a plugin in any language needs no generated code.
package handshake

import (
	"context"
	"errors"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// Name is the service's, and its key in a plugin.PluginSet.
const Name = "verboo.Plugin"

// Config keeps a plugin from being run by hand, or by a host of another version.
var Config = plugin.HandshakeConfig{
	ProtocolVersion:  events.ProtocolVersion,
	MagicCookieKey:   "VERBOO_PLUGIN",
	MagicCookieValue: "1",
}

// Start returns once the plugin is on the bus and serving.
type Start func(ctx context.Context, setup events.Setup) (events.Manifest, error)

// Plugins returns the set that a plugin serves. A host passes nil, and is
// dispensed a Start.
func Plugins(start Start) plugin.PluginSet { return plugin.PluginSet{Name: &service{start: start}} }

type service struct {
	plugin.NetRPCUnsupportedPlugin
	start Start
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: Name,
		Methods:     []grpc.MethodDesc{{MethodName: "Start", Handler: s.handle}},
	}, nil)
	return nil
}

func (s *service) handle(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC fixes the order
	var text wrapperspb.StringValue
	if err := decode(&text); err != nil {
		return nil, err
	}
	var setup events.Setup
	if err := wire.Unmarshal([]byte(text.GetValue()), &setup); err != nil {
		return nil, err
	}
	manifest, err := s.start(ctx, setup)
	if err != nil {
		return nil, err
	}
	data, err := wire.Marshal(manifest)
	return wrapperspb.String(string(data)), err
}

func (*service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return Start(func(ctx context.Context, setup events.Setup) (manifest events.Manifest, err error) {
		data, err := wire.Marshal(setup)
		if err != nil {
			return manifest, err
		}
		var text wrapperspb.StringValue
		if err := conn.Invoke(ctx, "/"+Name+"/Start", wrapperspb.String(string(data)), &text); err != nil {
			return manifest, errors.New(status.Convert(err).Message())
		}
		return manifest, wire.Unmarshal([]byte(text.GetValue()), &manifest)
	}), nil
}
