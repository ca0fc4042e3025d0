package virtualserver

import (
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// sides tells which of a Rollout's Services an action of the user's leads to.
type sides struct {
	object  split.Object
	spec    Spec
	weights split.Weights
}

func (s sides) leadsTo(action *Action, service string) bool {
	upstream, ok := s.spec.upstream(action.upstream())
	return ok && service != "" && !strings.HasPrefix(upstream.Name, upstreamPrefix) &&
		strings.TrimPrefix(upstream.Service, s.object.Namespace+"/") == service
}

func (s sides) index(shares []Share, service string) int {
	return slices.IndexFunc(shares, func(share Share) bool { return s.leadsTo(share.Action, service) })
}

// gather moves the weight of the user's shares for a destination to the first
// share for stable, and reports whether there was any.
func (s sides) gather(shares []Share) (moved bool) {
	stable := s.index(shares, s.weights.Stable)
	for i := range shares {
		if stable >= 0 && slices.ContainsFunc(s.weights.Destinations, func(d split.Destination) bool { return s.leadsTo(shares[i].Action, d.Service) }) {
			moved = moved || shares[i].weight() > 0
			shares[stable].weigh(shares[stable].weight() + shares[i].weight())
			shares[i].weigh(0)
		}
	}
	return moved
}

// weighed reports whether the user's own splits on a route give a destination just what the weights do.
func (s sides) weighed(route Route) bool {
	return slices.ContainsFunc(route.choices(), func(choice *Choice) bool {
		gathered := slices.Clone(choice.Splits)
		if !s.gather(gathered) {
			return false
		}
		pool := gathered[s.index(gathered, s.weights.Stable)].weight()
		return slices.ContainsFunc(s.weights.Destinations, func(d split.Destination) bool {
			own := s.index(choice.Splits, d.Service)
			return own >= 0 && d.Weight > 0 && choice.Splits[own].weight() == pool*int64(d.Weight)/int64(s.weights.Total)
		})
	})
}
