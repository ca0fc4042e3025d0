package virtualserver

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// StablePaths returns the paths of the routes that lead to a Service.
func StablePaths(object split.Object, spec Spec, service string) []string {
	sides := sides{object: object, spec: spec}
	return spec.paths(func(route Route) bool {
		return slices.ContainsFunc(route.choices(), func(c *Choice) bool { return sides.index(c.shares(), service) >= 0 })
	})
}

// Backends returns the Services of the user's own upstreams.
func Backends(spec Spec) (services []string) {
	for _, upstream := range spec.Upstreams {
		if !strings.HasPrefix(upstream.Name, upstreamPrefix) {
			services = append(services, upstream.Service)
		}
	}
	return services
}

// Names reports whether a route of a VirtualServer in some namespace refers to a VirtualServerRoute, in any.
func (r Route) Names(namespace string, delegate types.NamespacedName, has labels.Set) bool {
	if r.DelegateSelector != nil { // NIC ignores matchExpressions.
		return labels.SelectorFromValidatedSet(r.DelegateSelector.MatchLabels).Matches(has)
	}
	if first, name, qualified := strings.Cut(text(r.Delegate), "/"); qualified {
		return first == delegate.Namespace && name == delegate.Name
	}
	return namespace == delegate.Namespace && text(r.Delegate) == delegate.Name
}

// Fits reports whether NIC accepts a VirtualServerRoute for a route with this path. All
// subroutes must lie under a prefix; any other path must be repeated.
func Fits(delegate Spec, path string) bool {
	modifier, rest := cutModifier(path)
	prefix := modifier != "=" && !isRegex(modifier)
	fitting := delegate.paths(func(subroute Route) bool {
		subModifier, subRest := cutModifier(subroute.Path)
		return subModifier == modifier && (subRest == rest || prefix && strings.HasPrefix(subRest, rest))
	})
	return len(fitting) > 0 && (!prefix || len(fitting) == len(delegate.paths(func(Route) bool { return true })))
}

// BlockPaths returns the paths of the routes that bear a Rollout's block.
func BlockPaths(object split.Object, spec Spec, rollout string) []string {
	return markerOf(object, spec, rollout).paths(object, spec)
}

// Leaks reports whether the user's own splits send traffic to a destination.
func Leaks(object split.Object, spec Spec, weights split.Weights, paths []string) bool {
	return slices.ContainsFunc(spec.clone().AllRoutes(), func(route Route) bool {
		return slices.Contains(paths, route.Path) &&
			slices.ContainsFunc(route.choices(), func(c *Choice) bool { return sides{object, spec, weights}.gather(c.Splits) })
	})
}

// Overlaps reports whether another Rollout's block is on a route of the edit.
func (e Edit) Overlaps(spec Spec, other Block) bool {
	return sets.New(e.Paths...).HasAny(BlockPaths(e.Object, spec, other.Rollout)...)
}

// Torn reports whether another writer has taken an upstream from under a Rollout's
// block, or put an action beside its splits. NIC serves nothing of such an object.
func Torn(object split.Object, spec Spec, rollout string) bool {
	if spec.ambiguous() && !Strip(object, spec, rollout).ambiguous() {
		return true
	}
	missing := spec.usedUpstreams().Delete("")
	for _, upstream := range spec.Upstreams {
		missing.Delete(upstream.Name)
	}
	return missing.Len() > 0 && (slices.ContainsFunc(missing.UnsortedList(), idOf(object, rollout).hasUpstream) ||
		!Strip(object, spec, rollout).usedUpstreams().IsSuperset(missing))
}

// AboutTorn reports whether a complaint of NIC's is about such damage.
// That is never the fault of a write of ours, which holds both lists whole.
func AboutTorn(complaint string) bool { return tear.MatchString(complaint) }

var tear = regexp.MustCompile(`\.(?:pass|upstream): Not found: |must specify exactly one of .action.(?:,| or) .splits.`)

func (s Spec) ambiguous() bool {
	return slices.ContainsFunc(s.AllRoutes(), func(route Route) bool {
		return slices.ContainsFunc(route.choices(), func(c *Choice) bool { return c.Action != nil && len(c.Splits) > 0 })
	})
}

func (s Spec) paths(keep func(Route) bool) []string {
	var paths []string
	for _, route := range s.AllRoutes() {
		if !route.added() && keep(route) {
			paths = append(paths, route.Path)
		}
	}
	return paths
}

func (s Spec) usedUpstreams() sets.Set[string] {
	used := sets.Set[string]{}
	for _, route := range s.AllRoutes() {
		for _, choice := range route.choices() {
			for _, share := range choice.shares() {
				used.Insert(share.Action.upstream())
			}
		}
	}
	return used
}
