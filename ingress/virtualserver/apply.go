package virtualserver

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// Edit is a block to be put on one object.
type Edit struct {
	Object split.Object
	// Labels are the object's.
	Labels labels.Set
	Block  Block
	// Paths are those of the routes to split.
	Paths []string
	// Retreat is as in split.Split.
	Retreat bool
	// Port returns the port of a destination that stands in for one of stable.
	Port func(service string, stablePort int32) (int32, *split.Problem)
	// Round lets a weight that is no whole percent of a route be rounded toward stable.
	Round bool
	// NIC holds the settings of each installation that serves the routes, and the snippets are their server's.
	NIC                          []nic.Settings
	HTTPSnippets, ServerSnippets string
	// Parent holds, for a VirtualServerRoute, the Plain routes of its VirtualServer.
	Parent []Route
	// Server is the name of that VirtualServer, or of the object if it is one, and
	// ServerPolicies are those of its spec.
	Server         string
	ServerPolicies []PolicyName
	Around         Surroundings
}

// editor applies an Edit. Its spec and its Parent are as the user wrote them,
// and stay so: a refusal that came and went with another block would never settle.
type editor struct {
	Edit
	sides
	id    id
	taken sets.Set[string] // Paths
	// neighbours are the user's routes that are known to share the server.
	neighbours []Route
	added      []Upstream
}

// Apply returns the spec with the block in place of the Rollout's earlier one.
func (e Edit) Apply(spec Spec) (Spec, *split.Problem) {
	spec = Strip(e.Object, spec, e.Block.Rollout)
	edit := &editor{Edit: e, sides: sides{e.Object, Plain(e.Object, spec), e.Block.Weights}, id: idOf(e.Object, e.Block.Rollout)}
	edit.Block.Rounded = false
	// The user may have pointed a route of the live block elsewhere.
	edit.taken = sets.New(StablePaths(e.Object, spec, e.Block.Stable)...).Intersection(sets.New(e.Paths...))
	edit.neighbours = slices.Concat(e.Parent, edit.spec.AllRoutes())
	if problem := edit.check(); problem != nil {
		return Spec{}, problem
	}
	var taken []*Route
	var redirects []Route
	redirected := sets.New("") // Both /docs/ and =/docs/ ask for one redirect.
	routes := spec.AllRoutes()
	for i := range routes {
		if !edit.taken.Has(routes[i].Path) {
			continue
		}
		if bare := edit.bare(routes[i]); !redirected.Has(bare) {
			redirected.Insert(bare)
			redirects = append(redirects, edit.redirect(bare, routes[i]))
		}
		if problem := edit.route(&routes[i]); problem != nil {
			return Spec{}, problem
		}
		taken = append(taken, &routes[i])
	}
	if len(taken) > 0 {
		edit.mark(&spec, taken)
	}
	spec.Routes = slices.Insert(spec.Routes, beforeRegex(spec.Routes), redirects...)
	spec.Upstreams = append(slices.DeleteFunc(spec.Upstreams, edit.adds), edit.added...)
	return spec, nil
}

func (e *editor) adds(upstream Upstream) bool {
	return slices.ContainsFunc(e.added, func(added Upstream) bool { return added.Name == upstream.Name })
}

// route divides each of a route's choices.
func (e *editor) route(route *Route) *split.Problem {
	matches := e.preflight(*route)
	for _, match := range route.Matches {
		if !pins(match, *route) || e.Block.Moved() == int64(e.Block.Total) {
			sticky, problem := e.divide(&match.Choice, match.Conditions)
			if problem != nil {
				return problem
			}
			matches = append(matches, sticky...)
		}
		matches = append(matches, match)
	}
	sticky, problem := e.divide(&route.Choice, nil)
	route.Matches = slices.Concat(matches, sticky)
	return problem
}

// pins reports whether a match does what its route does anyway. It is then there
// to keep its requests on stable, which it does until stable is to get nothing.
func pins(match Match, route Route) bool {
	return match.Action != nil && slices.ContainsFunc(route.shares(), func(share Share) bool {
		return bytes.Equal(canonical(match.Action), canonical(share.Action))
	})
}
