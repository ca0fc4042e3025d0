// Package split is the vocabulary that the ingress packages share with their
// callers: what is to be split, how, and why it cannot be.
package split

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// The kinds of object that carry routes.
const (
	Ingress            = "Ingress"
	VirtualServer      = "VirtualServer"
	VirtualServerRoute = "VirtualServerRoute"
)

// Object names an object that carries routes.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o Object) String() string { return o.Kind + " " + o.Namespace + "/" + o.Name }

// Key returns the object's namespace and name.
func (o Object) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

// Route selects routes of one object in the Rollout's namespace.
type Route struct {
	Kind, Name string
	Selector
}

// Selector narrows the routes to the stable Service. An empty field takes any.
type Selector struct {
	Host string `json:"host,omitempty"`
	Path string `json:"path,omitempty"`
}

// Selects reports whether a route's host and path, as written, are taken.
func (s Selector) Selects(host, path string) bool {
	return (s.Host == "" || s.Host == host) && (s.Path == "" || s.Path == path)
}

// Split is one Rollout's wish for its routes.
type Split struct {
	Rollout types.NamespacedName
	// Since is the Rollout's age, which settles a contest for a route.
	Since  time.Time
	Routes []Route
	Weights
	// Release tells this canary from earlier ones, whose clients and cached answers start afresh.
	Release string
	// Settled is set if every Service leads to the same pods, as between releases.
	Settled bool
	// Retreat lets clients that stick to the canary be moved off it.
	Retreat bool
	// Counted is set if Argo may have made the weights from counts of pods. No step can
	// then be corrected, so a weight that a route cannot express is rounded, not refused.
	Counted bool
	// Scope says how Routes stand to those that a live block takes.
	Scope Scope
	// Detach lets the companion of a split with no weight name no Service, though
	// some replica has yet to confirm that the weight is gone.
	Detach bool
}

// Scope is which routes of an object a block that is there is to take.
type Scope int

// The scopes.
const (
	// Named takes the routes that the split names.
	Named Scope = iota
	// NamedAndLive also keeps those that the block has, as stable could not serve them.
	NamedAndLive
	// Live keeps those that the block has, and adds none.
	Live
)

// Within returns what a block is to take, given what is named and what it has.
func Within[T comparable](scope Scope, named, live []T) []T {
	if scope == Named || len(live) == 0 {
		return named
	}
	if scope == Live {
		return live
	}
	return slices.Concat(named, slices.DeleteFunc(slices.Clone(live), func(item T) bool { return slices.Contains(named, item) }))
}

// Older reports whether a Rollout of this age and name keeps a route that the
// other wants too.
func Older(since time.Time, name string, otherSince time.Time, otherName string) bool {
	return since.Before(otherSince) || since.Equal(otherSince) && name < otherName
}

// Weights divide traffic among Services.
type Weights struct {
	// Stable gets what the Destinations leave of Total.
	Stable       string        `json:"stable"`
	Total        int32         `json:"total"`
	Destinations []Destination `json:"destinations,omitempty"`
}

// Destination is a Service other than the stable one.
type Destination struct {
	Service string `json:"service"`
	Weight  int32  `json:"weight"`
}

// Moved returns the weight that goes elsewhere than to stable.
func (w Weights) Moved() int64 {
	var moved int64
	for _, destination := range w.Destinations {
		moved += int64(destination.Weight)
	}
	return moved
}

// Share returns a Service's part of the traffic, from 0 to 1.
func (w Weights) Share(service string) float64 {
	if service == w.Stable {
		return float64(int64(w.Total)-w.Moved()) / float64(w.Total)
	}
	for _, destination := range w.Destinations {
		if destination.Service == service {
			return float64(destination.Weight) / float64(w.Total)
		}
	}
	return 0
}

// Rising returns the Services that get more traffic than they did before.
func (w Weights) Rising(before Weights) []string {
	return slices.DeleteFunc(w.Services(), func(service string) bool { return w.Share(service) <= before.Share(service) })
}

// Services returns every Service, the stable one first.
func (w Weights) Services() []string {
	services := []string{w.Stable}
	for _, destination := range w.Destinations {
		services = append(services, destination.Service)
	}
	return services
}

// Zero returns the weights with all traffic on stable.
func (w Weights) Zero() Weights {
	zero := Weights{Stable: w.Stable, Total: w.Total}
	for _, destination := range w.Destinations {
		zero.Destinations = append(zero.Destinations, Destination{Service: destination.Service})
	}
	return zero
}
