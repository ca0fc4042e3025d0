package ingress

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// siblingTopics may be called on nil.
func (o *virtualObject) siblingTopics() []string {
	if o == nil || len(o.siblings) == 0 {
		return nil
	}
	return []string{siblingsTopic(o.host)}
}

// sameSiblings reports whether a change leaves a VirtualServerRoute the same to the rest of its server.
func sameSiblings(before, after *virtualObject) bool {
	return before != nil && after != nil && before.host == after.host && maps.Equal(before.labels, after.labels) &&
		reflect.DeepEqual(before.siblings, after.siblings)
}

// siblings returns what bears on a split in the server's VirtualServerRoutes, but for one.
func (i inspection) siblings(server *virtualServer, but split.Object) (siblings []virtualserver.Sibling) {
	i.follow(i.rollout, siblingsTopic(server.Host))
	delegates := i.virtuals[split.VirtualServerRoute].Find(siblingsTopic(server.Host))
	slices.SortFunc(delegates, func(a, b *virtualObject) int { return a.compareAge(&b.carrier) })
	for _, delegate := range delegates {
		if delegate.Object != but && slices.ContainsFunc(server.Routes, func(route virtualserver.Route) bool { return server.names(route, delegate) }) {
			siblings = append(siblings, delegate.siblings...)
		}
	}
	return siblings
}

// checkNamesake refuses a server whose splits NIC keeps in the same NGINX variables as another's.
// It names them after the namespace and the name, with an underscore between and for each hyphen.
func (i inspection) checkNamesake(server *virtualServer, replicas []nic.Replica) *split.Problem {
	words := strings.Split(server.Namespace+"-"+server.Name, "-")
	for cut := 1; cut < len(words); cut++ {
		key := types.NamespacedName{Namespace: strings.Join(words[:cut], "-"), Name: strings.Join(words[cut:], "-")}
		i.follow(i.rollout, topic(split.VirtualServer, key.Namespace, key.Name))
		if other := i.virtuals[split.VirtualServer].Get(key); other != nil && key != server.Key() && other.servedBy(replicas) {
			return server.Refuse(split.Unsplittable, "would share NGINX's variables for splits with %s, as NIC takes a hyphen for the end of a namespace. "+
				"Rename one of the two.", other.Object)
		}
	}
	return nil
}
