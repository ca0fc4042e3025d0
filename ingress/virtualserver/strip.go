package virtualserver

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// Strip returns the spec without a Rollout's block. Where the user's own splits
// are between its Services, all their weight goes back to stable.
func Strip(object split.Object, spec Spec, rollout string) Spec {
	block, live := idOf(object, rollout), markerOf(object, spec, rollout)
	taken := sets.New(live.paths(object, spec)...)
	spec = spec.clone()
	spec.Routes = slices.DeleteFunc(spec.Routes, block.hasRoute)
	routes := spec.AllRoutes()
	for i := range routes {
		route := &routes[i]
		if slices.ContainsFunc(route.Matches, block.hasMatch) {
			if route.Matches = slices.DeleteFunc(route.Matches, block.hasMatch); len(route.Matches) == 0 {
				route.Matches = nil
			}
		}
		for _, choice := range route.choices() {
			block.strip(choice)
			if taken.Has(route.Path) {
				sides{object, spec, live.Weights}.gather(choice.Splits)
			}
		}
	}
	// NIC would drop the object if an upstream went that someone has put to a use of their own.
	used := spec.usedUpstreams()
	spec.Upstreams = slices.DeleteFunc(spec.Upstreams, func(u Upstream) bool { return block.hasUpstream(u.Name) && !used.Has(u.Name) })
	return spec
}

// Plain returns the spec without any Rollout's block.
func Plain(object split.Object, spec Spec) Spec {
	for _, m := range markers(object, spec) {
		spec = Strip(object, spec, m.Rollout)
	}
	spec = spec.clone()
	spec.Routes = slices.DeleteFunc(spec.Routes, Route.added)
	return spec
}

// strip gives the weight of each of the block's shares back to the share that it was taken from.
func (i id) strip(choice *Choice) {
	ours := func(share Share) bool { return i.hasUpstream(share.Action.upstream()) }
	stripped := false
	for at := slices.IndexFunc(choice.Splits, ours); at >= 0; at = slices.IndexFunc(choice.Splits, ours) {
		source := i.source(choice.Splits, at)
		if source < 0 {
			return
		}
		choice.Splits[source].weigh(choice.Splits[source].weight() + choice.Splits[at].weight())
		choice.Splits, stripped = slices.Delete(choice.Splits, at, at+1), true
	}
	if stripped && len(choice.Splits) == 1 { // NIC accepts no such list, so it was a plain action.
		// A patch that was written for the plain route puts its action beside the splits.
		*choice = Choice{Action: cmp.Or(choice.Action, choice.Splits[0].Action)}
	}
}

// source returns the user's share from which one of the block's was taken, or -1 if the
// user has none. That is the one before it, unless the user has edited the list.
func (i id) source(shares []Share, of int) int {
	nearest := -1
	for back := 1; back < len(shares); back++ {
		at := (of - back + len(shares)) % len(shares)
		switch name := shares[at].Action.upstream(); {
		case strings.HasPrefix(shares[of].Action.upstream(), i.copyPrefix(name)):
			return at
		case nearest < 0 && !i.hasUpstream(name):
			nearest = at
		}
	}
	return nearest
}
