// Command nic-rollouts-plugin is the traffic router that Argo Rollouts starts as
// a child process.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"

	"github.com/nic-rollouts/nic-rollouts/cmd/internal/kubeconfig"
	"github.com/nic-rollouts/nic-rollouts/cmd/internal/pluginflags"
	"github.com/nic-rollouts/nic-rollouts/observability"
	"github.com/nic-rollouts/nic-rollouts/plugin"
)

var version = "dev"

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // The heap is mostly caches, which make little garbage.
	}
	var level slog.Level
	settings := pluginflags.Declare(flag.CommandLine, os.Getenv)
	showVersion := flag.Bool("version", false, "print the version")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Argo Rollouts starts %[1]s. An init container runs \"%[1]s install DIR\".\n", plugin.Name)
		flag.PrintDefaults()
	}
	flag.Parse()
	err := level.UnmarshalText([]byte(settings.LogLevel))
	// This must come before go-plugin replaces os.Stderr: Argo reads the real one.
	observability.SetDefaultLogger(observability.NewPluginLogger(os.Stderr, level))
	switch {
	case err != nil:
	case *showVersion:
		fmt.Println(plugin.Name, version)
	case flag.NArg() == 2 && flag.Arg(0) == "install":
		err = install(flag.Arg(1))
	case flag.NArg() == 0:
		err = serve(settings.Namespace)
	default:
		flag.Usage()
		os.Exit(2)
	}
	if err != nil {
		slog.Error("cannot run", "error", err)
		os.Exit(1)
	}
}

func serve(namespace string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	config, err := kubeconfig.Load(plugin.Name, version)
	if err != nil {
		return err
	}
	flush, err := observability.StartTracing(ctx, plugin.Name, version)
	if err != nil {
		return err
	}
	defer flush()
	cluster, err := plugin.Connect(ctx, config)
	if err != nil {
		return err
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: plugin.Handshake,
		Plugins:         plugin.Set(plugin.New(ctx, cluster, namespace)),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, Output: os.Stderr, JSONFormat: true}),
	})
	return nil
}

// install copies the program, since neither its image nor Argo's has cp.
func install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self) //nolint:gosec // The path is this program's own.
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, plugin.Name), program, 0o755) //nolint:gosec // Argo's user must run it.
}
