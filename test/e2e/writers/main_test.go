// Package writers_test has other tools write to a route in mid-split.
package writers_test

import (
	"flag"
	"os"
	"testing"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/tools"
)

var sb *sandbox.Sandbox

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "12"); err != nil { // Scenarios mostly wait.
		panic(err)
	}
	options := sandbox.Options{
		// Every write is a reload of every route, and a second replica would only repeat it.
		NIC:           sandbox.NICOptions{Replicas: 1},
		Tools:         []tools.Tool{tools.Helm},
		Kustomization: "test/e2e/writers/testdata/keep-upstreams",
		APIServerArgs: []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"},
	}
	os.Exit(sandbox.Run(options, func(s *sandbox.Sandbox) int { sb = s; return m.Run() }))
}
