// Package plugin is the provider's process. It serves the plugin protocol, handles
// signals, and before it exits has the provider end whatever the run still holds.
package plugin

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"google.golang.org/grpc"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	_ "github.com/terraformprovidersecrets/terraform-provider-secrets/internal/plugin/ballast" // fewer garbage collections
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/plugin/direct"
	_ "github.com/terraformprovidersecrets/terraform-provider-secrets/internal/plugin/warmup" // a shorter start
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider"
)

const (
	// sweepPatience is how long the exit sweep waits for a server that makes no
	// progress. It is enough for a slow revocation or a change of Vault's leader,
	// and is the most that a Vault which is down can delay the exit.
	sweepPatience = 5 * time.Second
	// lingerTime is how long the provider goes on serving after SIGTERM. The CLI
	// often gets the same signal, and needs the replies to its calls in flight.
	lingerTime = 3 * time.Second
	// maxMessageSize is the limit that tf6server.Serve sets.
	maxMessageSize = 256 << 20
	// workers is how many goroutines are kept for calls, a few more than the CLI makes at once. A new goroutine
	// would grow its stack anew for each call. When all are busy, gRPC starts another.
	workers = 16
	// windowSize is fixed, or gRPC would ping the CLI after most requests to measure a local socket's bandwidth.
	windowSize = 16 << 20
)

// Serve speaks the plugin protocol until the CLI is done or has died, or SIGTERM
// comes. The CLIs do not close ephemeral blocks after an error or a signal, so
// Serve then ends whatever the run still holds: the exit sweep.
func Serve(p *provider.Provider) error {
	// Once the CLI has died, the next log line raises SIGPIPE, which would kill the
	// provider before the sweep. The signal is caught rather than ignored, because
	// programs that the provider starts would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	// Under nohup the CLI outlives a hang-up, and still needs its credentials.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(terminated, syscall.SIGHUP)
	}
	orphaned := parentGone()
	notices := newNotifier()
	sweep := sync.OnceFunc(func() { notices.sweep(p) })
	defer sweep()

	served := make(chan struct{})
	go func() {
		defer close(served)
		goplugin.Serve(serveConfig(p, sweep))
	}()
	select {
	case <-served:
	case <-orphaned:
	case <-terminated:
		// SIGKILL may follow at any moment, so the sweep does not wait for the CLI.
		sweep()
		select {
		case <-served:
		case <-orphaned:
		case <-time.After(lingerTime):
		}
	}
	return nil
}

// Debug serves any number of runs until Ctrl-C, for a debugger, and prints how a CLI
// attaches to it. The sweep of what failed runs have left waits for that Ctrl-C.
func Debug(p *provider.Provider) error {
	notices := notifier{log: os.Stderr}
	defer func() { notices.sweep(p) }()
	// With no host in the name, each CLI supplies its own registry's.
	_, name, _ := strings.Cut(provider.Address, "/")
	return tf6server.Serve(name, p.WithHosted(direct.NewServer(p)), tf6server.WithManagedDebug())
}

// serveConfig is what tf6server.Serve sets up, with a hook before the CLI's Shutdown
// call. The CLI waits for that call without a limit, but kills the provider 2 s after
// it returns. A sweep inside the call has time for many leases, or a slow database.
func serveConfig(p *provider.Provider, sweep func()) *goplugin.ServeConfig {
	intercept := func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
		if info.FullMethod == "/plugin.GRPCController/Shutdown" {
			sweep()
		}
		if report := catchPanic(func() { reply, err = handle(ctx, req) }); report != "" {
			sweep() // A crash runs no deferred call of Serve's.
			panic(report)
		}
		return reply, err
	}
	return &goplugin.ServeConfig{
		HandshakeConfig: host.Handshake,
		Plugins: goplugin.PluginSet{
			"provider": &tf6server.GRPCProviderPlugin{Name: provider.Address, GRPCProvider: p.WithHosted(direct.NewServer(p))},
		},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options,
				grpc.MaxRecvMsgSize(maxMessageSize), grpc.MaxSendMsgSize(maxMessageSize), grpc.ChainUnaryInterceptor(intercept),
				grpc.NumStreamWorkers(workers), grpc.StaticStreamWindowSize(windowSize), grpc.StaticConnWindowSize(windowSize))...)
		},
	}
}
