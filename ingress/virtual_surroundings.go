package ingress

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// signInTopic covers the Policies that have a sign-in page.
const signInTopic = "sign-in"

// siblingsTopic covers the VirtualServerRoutes of a host that bear on splits beside
// them, and detoursTopic the few of those whose snippets do.
func siblingsTopic(host string) string { return "siblings/" + host }
func detoursTopic(host string) string  { return "detours/" + host }

func signInTopics(policy *virtualserver.Policy) []string {
	if policy == nil || policy.SignIn == "" {
		return nil
	}
	return []string{signInTopic}
}

func (o *virtualObject) siblingTopics() []string {
	switch {
	case o == nil || len(o.siblings) == 0:
		return nil
	case slices.ContainsFunc(o.siblings, func(s virtualserver.Sibling) bool { return len(s.Detours) > 0 }):
		return []string{siblingsTopic(o.host), detoursTopic(o.host)}
	default:
		return []string{siblingsTopic(o.host)}
	}
}

// sameSiblings reports whether a change leaves a VirtualServerRoute the same to the rest of its server.
func sameSiblings(before, after *virtualObject) bool {
	return before != nil && after != nil && before.host == after.host && maps.Equal(before.labels, after.labels) &&
		reflect.DeepEqual(before.siblings, after.siblings)
}

// surroundings are those of one object on a server. The Rollout follows just what is asked for.
type surroundings struct {
	inspection
	object split.Object
	server *virtualServer
}

func (s surroundings) Policy(name types.NamespacedName) virtualserver.Policy { return s.policy(name) }

func (s surroundings) SignIns() []string {
	s.follow(s.rollout, signInTopic)
	uris := sets.Set[string]{}
	for _, policy := range s.policies.Find(signInTopic) {
		uris.Insert(policy.SignIn)
	}
	return uris.UnsortedList()
}

func (s surroundings) Siblings() []virtualserver.Sibling {
	return s.under(siblingsTopic(s.server.Host))
}

func (s surroundings) Detours() (detours []nginx.Directive) {
	for _, sibling := range s.under(detoursTopic(s.server.Host)) {
		detours = append(detours, sibling.Detours...)
	}
	return detours
}

func (s surroundings) under(name string) (siblings []virtualserver.Sibling) {
	s.follow(s.rollout, name)
	delegates := s.virtuals[split.VirtualServerRoute].Find(name)
	if len(delegates) == 0 {
		return nil
	}
	// A route can name a delegate only by its last word, or by a selector, which is filed under none.
	routes := map[string][]virtualserver.Route{}
	for _, route := range s.server.Routes {
		if route.Delegate != nil || route.DelegateSelector != nil {
			_, word := path.Split(ptr.Deref(route.Delegate, ""))
			routes[word] = append(routes[word], route)
		}
	}
	slices.SortFunc(delegates, func(a, b *virtualObject) int { return a.compareAge(&b.carrier) })
	for _, delegate := range delegates {
		names := func(route virtualserver.Route) bool { return s.server.names(route, delegate) }
		if delegate.Object != s.object && (slices.ContainsFunc(routes[delegate.Name], names) || slices.ContainsFunc(routes[""], names)) {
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
