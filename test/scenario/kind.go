// Package scenario holds what end-to-end tests, the chaos run and the benchmark
// share: an application behind any kind of route, and the checks on it.
package scenario

import (
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
)

// Kind is a kind of object that carries routes.
type Kind string

// The kinds that can bear a split.
const (
	Ingress            Kind = "Ingress"
	VirtualServer      Kind = "VirtualServer"
	VirtualServerRoute Kind = "VirtualServerRoute"
)

// Full asks for every variant of a scenario, however long that takes.
var Full = os.Getenv("SANDBOX_FULL") != ""

// Servers lists the kinds that a Rollout can name.
var Servers = []Kind{Ingress, VirtualServer}

// Kinds returns the kinds for which to run a scenario.
func Kinds() []Kind {
	if Full {
		return []Kind{Ingress, VirtualServer, VirtualServerRoute}
	}
	return slices.Clone(Servers)
}

// Server returns the kind that holds the host of this kind's routes. Companions are of that kind too.
func (k Kind) Server() Kind {
	if k == VirtualServerRoute {
		return VirtualServer
	}
	return k
}

// Resource returns the kind's API resource.
func (k Kind) Resource() schema.GroupVersionResource {
	if k == Ingress {
		return schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}
	}
	return schema.GroupVersionResource{Group: "k8s.nginx.org", Version: "v1", Resource: strings.ToLower(string(k)) + "s"}
}

// RoutesField names the list of routes in the spec of a custom resource.
func (k Kind) RoutesField() string {
	if k == VirtualServerRoute {
		return "subroutes"
	}
	return "routes"
}

// ForEachKind runs a scenario for each kind, in parallel. Where NIC has no custom
// resources, those that need them are skipped by name.
func ForEachKind(t *testing.T, s *sandbox.Sandbox, run func(t *testing.T, kind Kind)) {
	t.Helper()
	for _, kind := range Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			if kind != Ingress {
				s.NeedCRDs(t)
			}
			run(t, kind)
		})
	}
}
