package ingress

import (
	"slices"

	"github.com/nic-rollouts/nic-rollouts/ingress/model"
	"github.com/nic-rollouts/nic-rollouts/ingress/snippet"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

func (s *ingressSite) findMaster() *split.Problem {
	var related []*ingressObject
	if len(s.in.Spec.Rules) == 1 {
		related = s.ingressesOn(s.in.Spec.Rules[0].Host, s.in.Replicas)
	}
	slices.SortFunc(related, func(a, b *ingressObject) int { return a.compareAge(&b.carrier) })
	var problem *split.Problem
	var addressed bool
	for _, other := range related {
		switch {
		case model.IsMinion(other.Ingress):
			s.in.Minions = append(s.in.Minions, other.Ingress)
		case !model.IsMaster(other.Ingress):
		case s.in.Master == nil:
			s.in.Master, addressed = other.Ingress, other.addressed
		case other.Ingress.Namespace != s.in.Namespace && other.Ingress.Namespace != s.in.Master.Namespace && (addressed || !other.addressed):
			// A stranger's may not hold us up, unless NIC shows that it serves that one instead.
		case other.Annotations[model.LocationSnippets] != s.in.Master.Annotations[model.LocationSnippets]:
			// If NIC has rejected the older one for an annotation, these are the snippets in force.
			problem = s.site.Object.Refuse(split.Unsplittable, "has two masters with different location snippets, %s/%s and %s. Delete the one that NIC has rejected.",
				s.in.Master.Namespace, s.in.Master.Name, other.Key())
		}
	}
	if s.in.Master == nil {
		return s.site.Object.Refuse(split.NotServedByNIC, "is a minion, and no valid master of its class has its host. Create the master, or correct the host.")
	}
	return problem
}

// checkClaims refuses a route that NIC has given to an older object. The block
// would load all the same, through the Ingress's other routes, and move nothing.
func (s *ingressSite) checkClaims(block snippet.Block) *split.Problem {
	for _, location := range s.in.Locations() {
		if block.Takes(location) && s.claimed(location) {
			return s.lostRoute(s.site.Object, location.Host+location.Path)
		}
	}
	return nil
}

func (s *ingressSite) claimed(location model.Location) bool {
	if s.in.Master == nil {
		return s.hostTaken(location.Host, s.of, s.in.Replicas)
	}
	return slices.ContainsFunc(s.ingressesOn(location.Host, s.in.Replicas), func(other *ingressObject) bool {
		return model.IsMinion(other.Ingress) && other.compareAge(s.of) < 0 &&
			slices.ContainsFunc(model.Ingress{Ingress: other.Ingress}.Locations(), func(l model.Location) bool { return l.Path == location.Path })
	})
}
