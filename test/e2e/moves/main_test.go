// Package moves_test plays every move that Argo can make, under load, through two replicas of NIC.
//
// A scenario is a script of moves (moves_test.go) and expectations (expect_test.go). Unless it says
// otherwise, no request may fail from its first line to its last. Each runs in one variant; with
// SANDBOX_FULL=1, for every kind of route, with and without dynamicStableScale.
package moves_test

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"testing"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

var (
	sb *sandbox.Sandbox
	// nics holds the installation for each kind of server. That for VirtualServers has no -enable-snippets.
	nics = map[scenario.Kind]*sandbox.Installation{}
)

func TestMain(m *testing.M) {
	// Argo's default of 40 requests a second is for all Rollouts together.
	options := sandbox.Options{ArgoArgs: []string{"--qps=200", "--burst=400"}}
	os.Exit(sandbox.Run(options, func(s *sandbox.Sandbox) int {
		sb = s
		if err := prepare(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return m.Run()
	}))
}

func prepare() (err error) {
	nics[scenario.Ingress] = sb.NIC
	if sb.HasCRDs() {
		nics[scenario.VirtualServer], err = sb.InstallNIC(context.Background(), sandbox.NICOptions{Class: "plain", NoSnippets: true})
		if err != nil {
			return err
		}
	}
	return flag.Set("test.parallel", "6") // Scenarios mostly wait. The command line is parsed later, and wins.
}

// variant is a setting in which a script is played.
type variant struct {
	kind    scenario.Kind
	dynamic bool // dynamicStableScale
}

func (v variant) String() string {
	if v.dynamic {
		return string(v.kind) + "+dynamicStableScale"
	}
	return string(v.kind)
}

var (
	fixedStable   = []variant{{scenario.Ingress, false}, {scenario.VirtualServer, false}, {scenario.VirtualServerRoute, false}}
	dynamicStable = []variant{{scenario.Ingress, true}, {scenario.VirtualServer, true}, {scenario.VirtualServerRoute, true}}
	anyVariant    = slices.Concat(fixedStable, dynamicStable)
)

func only(kind scenario.Kind) []variant { return []variant{{kind, false}, {kind, true}} }

// servable leaves out the variants that this NIC cannot serve.
func servable(variants []variant) []variant {
	return slices.DeleteFunc(slices.Clone(variants), func(v variant) bool { return nics[v.kind.Server()] == nil })
}

// play runs a script beside other tests. Short of a full run, the test's name picks the variant.
func play(t *testing.T, variants []variant, script func(*release)) {
	t.Helper()
	t.Parallel()
	if choices := servable(variants); !scenario.Full && len(choices) > 0 {
		variants = []variant{choices[crc32.ChecksumIEEE([]byte(t.Name()))%uint32(len(choices))]}
	}
	for _, v := range variants {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			script(newRelease(t, v))
		})
	}
}
