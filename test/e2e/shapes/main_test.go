// Package shapes_test splits the Ingresses that people have, and requires that nothing
// changes but the version. SANDBOX_FULL=1 runs every shape, and 500 generated ones.
package shapes_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

var sb *sandbox.Sandbox

func TestMain(m *testing.M) {
	// A shape mostly waits, so more run at once than there may be cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	options := sandbox.Options{NIC: sandbox.NICOptions{DefaultClass: true, ConfigMap: map[string]string{"http2": "true", "worker-processes": "1"}}}
	os.Exit(sandbox.Run(options, func(s *sandbox.Sandbox) int { sb = s; return m.Run() }))
}

type (
	route  = differential.Route
	routes = []differential.Route
	stage  = differential.Stage
)

// shape is a differential.Shape, and where and when it runs.
type shape struct {
	differential.Shape
	// needs names what the stand-in lacks for it, if anything.
	needs string
	// always runs it by default too.
	always bool
	// nic returns its installation, if that is not the first.
	nic func() (*sandbox.Installation, error)
}

const policies = "Policies"

func runShapes(t *testing.T, shapes map[string]shape) {
	t.Helper()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			differential.Run(t, sb, shape.admit(t), shape.Shape)
		})
	}
}

// admit skips a shape that is not to run, and returns the installation of one that is.
func (s shape) admit(t *testing.T) *sandbox.Installation {
	t.Helper()
	switch {
	case !s.always && !scenario.Full:
		t.Skip("set SANDBOX_FULL=1 to run this")
	case s.needs == policies:
		sb.NeedCRDs(t)
	case s.needs != "":
		sb.NeedRealNIC(t, s.needs)
	}
	if s.nic == nil {
		return sb.NIC
	}
	nic, err := s.nic()
	require.NoError(t, err)
	return nic
}

// edge is an installation that differs from the first in all that a probe could trip over.
var edge = sync.OnceValues(func() (*sandbox.Installation, error) {
	return sb.InstallNIC(context.Background(), sandbox.NICOptions{
		Class: "edge", Replicas: 1, IPv6: true,
		Args: []string{"-allow-empty-ingress-host", "-enable-latency-metrics"},
		ConfigMap: map[string]string{
			"worker-processes": "1", "proxy-protocol": "true", "real-ip-header": "proxy_protocol", "set-real-ip-from": "::/0", "hsts": "true",
		},
	})
})

// ownNIC installs one replica for a test that disturbs NIC.
func ownNIC(t *testing.T, class string, config map[string]string) *sandbox.Installation {
	t.Helper()
	nic, err := sb.InstallNIC(t.Context(), sandbox.NICOptions{Class: class, Replicas: 1, ConfigMap: config})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, nic.Remove(context.Background())) })
	return nic
}

// begin deploys a shape and releases as far as its first pause, for a test that goes on by itself.
func begin(t *testing.T, nic *sandbox.Installation, shape differential.Shape) *stage {
	t.Helper()
	s := differential.Deploy(t, sb, nic, shape)
	s.Record(t)
	require.NoError(t, s.SetImage(t.Context(), differential.Canary))
	require.NoError(t, s.WaitStep(t.Context(), 1))
	return s
}
