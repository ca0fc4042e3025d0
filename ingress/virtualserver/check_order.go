package virtualserver

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// NGINX tries regular expressions in order. NIC writes all routes with splits or matches
// first, and then the others. In both groups the VirtualServer's own come first, and then
// each VirtualServerRoute's, in the order in which the VirtualServer first names those.

var literalStart = regexp.MustCompile(`^\^([\w/-]*)(?:[^\w/?*{|-][^|]*)?$`)

// checkOrder refuses the nth route if it would change places with another of the object, or of its parent.
func (e *editor) checkOrder(n int) *split.Problem {
	routes := e.spec.AllRoutes()
	if !isRegex(routes[n].Path) {
		return nil
	}
	for _, earlier := range slices.Concat(e.Parent, routes[:n]) {
		if earlier.direct() && !e.taken.Has(earlier.Path) && overlap(routes[n].Path, earlier.Path) {
			return e.refuse("has the path %.80q, which NIC would try before the earlier %.80q once it has splits. "+
				"If no request can match both, put it first; otherwise give the earlier route a match, which keeps its place.", routes[n].Path, earlier.Path)
		}
	}
	for _, later := range routes[n+1:] {
		if !later.direct() && !later.delegates() && overlap(routes[n].Path, later.Path) {
			return e.refuse("has the path %.80q, which NIC tries after the later %.80q only for as long as it has no splits. Put the later route first.",
				routes[n].Path, later.Path)
		}
	}
	return nil
}

// checkDelegatedOrder refuses a route that may change places with one of another VirtualServerRoute.
func (e *editor) checkDelegatedOrder(route Route) *split.Problem {
	for _, other := range e.neighbours {
		if !other.delegates() || !overlap(route.Path, other.Path) || e.holds(other.Path) {
			continue
		}
		first, known := e.writtenFirst(other)
		if slices.ContainsFunc(e.Around.Siblings(), func(s Sibling) bool { return samePath(s.Path, other.Path) && (!known || s.Direct == first) }) {
			return e.refuse("has the path %.80q, which NIC may try before the delegated %.80q only once it has splits. "+
				"See that no request matches both, and then give this route a match or splits of your own, which fixes its place.", route.Path, other.Path)
		}
	}
	return nil
}

// holds reports whether the object is the VirtualServerRoute for a path of its parent's.
func (e *editor) holds(path string) bool {
	return slices.ContainsFunc(e.spec.Subroutes, func(own Route) bool { return samePath(own.Path, path) })
}

// writtenFirst reports whether NIC writes the delegate of a route before the object.
// Those that a selector finds have no fixed order.
func (e *editor) writtenFirst(delegator Route) (first, known bool) {
	if e.spec.Subroutes == nil {
		return false, true
	}
	ours := slices.IndexFunc(e.Parent, func(parent Route) bool { return parent.delegates() && e.holds(parent.Path) })
	theirs := slices.IndexFunc(e.Parent, func(parent Route) bool { return text(parent.Delegate) == text(delegator.Delegate) })
	return theirs < ours, ours >= 0 && e.Parent[ours].Delegate != nil && delegator.Delegate != nil
}

func samePath(a, b string) bool {
	modifier, rest := cutModifier(a)
	otherModifier, otherRest := cutModifier(b)
	return modifier == otherModifier && rest == otherRest
}

// overlap reports whether two paths are regular expressions that do not plainly start with different text.
func overlap(a, b string) bool {
	if !isRegex(a) || !isRegex(b) {
		return false
	}
	start := func(path string) []string {
		_, pattern := cutModifier(path)
		return literalStart.FindStringSubmatch(strings.ToLower(pattern))
	}
	first, second := start(a), start(b)
	return first == nil || second == nil || strings.HasPrefix(first[1], second[1]) || strings.HasPrefix(second[1], first[1])
}
