package ingress

import (
	"cmp"
	"slices"

	"github.com/nic-rollouts/nic-rollouts/ingress/model"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// compareAge orders objects as NIC does when it gives a host or a path to the oldest.
func (c *carrier) compareAge(other *carrier) int {
	return cmp.Or(c.created.Compare(other.created), cmp.Compare(other.uid, c.uid))
}

// ingressesOn returns the Ingresses of a host that some of these replicas take into account.
func (i inspection) ingressesOn(host string, replicas []nic.Replica) []*ingressObject {
	i.follow(i.rollout, hostTopic(host))
	return slices.DeleteFunc(i.ingresses.Find(hostTopic(host)), func(other *ingressObject) bool {
		return model.IsInvalidMaster(other.Ingress) || !slices.ContainsFunc(replicas, func(replica nic.Replica) bool {
			return replica.Watches(other.Ingress.Namespace) && replica.Class == model.Class(other.Ingress)
		})
	})
}

// hostTaken reports whether some of these replicas give a host to an older object than this one.
func (i inspection) hostTaken(host string, ours *carrier, replicas []nic.Replica) bool {
	return slices.ContainsFunc(i.ingressesOn(host, replicas), func(other *ingressObject) bool {
		return !model.IsMinion(other.Ingress) && other.compareAge(ours) < 0
	}) || slices.ContainsFunc(i.virtuals[split.VirtualServer].Find(hostTopic(host)), func(other *virtualObject) bool {
		return other.compareAge(ours) < 0 && other.servedBy(replicas)
	})
}

func (o *virtualObject) servedBy(replicas []nic.Replica) bool {
	return slices.ContainsFunc(replicas, func(replica nic.Replica) bool { return replica.Watches(o.Namespace) && servesVirtual(replica, o.class) })
}

// servesVirtual reports whether a replica takes a VirtualServer of this class. Every class takes one that has none.
func servesVirtual(replica nic.Replica, class string) bool {
	return replica.CustomResources && (class == "" || class == replica.Class)
}

func (i inspection) lostRoute(object split.Object, route string) *split.Problem {
	return object.Refuse(split.RouteTaken, "has the route %.120q, which NIC has given to an older object; its events on this one say so. "+
		"Take the route out of one of the two, or leave it out of Rollout %s.", route, i.rollout)
}
