package virtualserver

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Policy is what of NIC's Policy bears on a split.
type Policy struct {
	// KeyedOnURI is set if its cache or rate limit goes by $uri.
	KeyedOnURI bool
	// Auth is the URI that its external authentication asks. A request that is denied
	// there goes on to SignIn, if that is set, and NIC adds a location for SignInBase.
	Auth, SignIn, SignInBase string
}

// Sibling is what of a subroute bears on splits in the other objects of its server.
// It is the same whether or not the subroute is split.
type Sibling struct {
	Path string
	// Direct is set if its user gave it no splits or matches.
	Direct   bool
	Snippets string
	Policies []types.NamespacedName
}

// Siblings returns those Plain subroutes of a VirtualServerRoute that have such a bearing.
func Siblings(namespace string, plain Spec) (siblings []Sibling) {
	for _, route := range plain.Subroutes {
		if isRegex(route.Path) || text(route.LocationSnippets) != "" || len(route.Policies) > 0 {
			siblings = append(siblings, Sibling{route.Path, route.direct(), text(route.LocationSnippets), resolve(namespace, route.Policies)})
		}
	}
	return siblings
}

func resolve(namespace string, names []PolicyName) (resolved []types.NamespacedName) {
	for _, name := range names {
		resolved = append(resolved, types.NamespacedName{Namespace: cmp.Or(text(name.Namespace), namespace), Name: text(name.Name)})
	}
	return resolved
}

func (e *editor) policy(name types.NamespacedName) Policy {
	if e.Policy == nil {
		return Policy{}
	}
	return e.Policy(name)
}

// serverPolicies returns the name of each Policy that is in use anywhere on the server.
func (e *editor) serverPolicies() []types.NamespacedName {
	names := resolve(e.Object.Namespace, e.ServerPolicies)
	for _, route := range e.neighbours {
		names = append(names, resolve(e.Object.Namespace, route.Policies)...)
	}
	for _, sibling := range e.Siblings {
		names = append(names, sibling.Policies...)
	}
	slices.SortFunc(names, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(names)
}

// delegators returns the VirtualServer's routes from which a subroute may inherit.
func (e *editor) delegators(route Route) []Route {
	var found []Route
	for _, parent := range e.Parent {
		if parent.delegates() && strings.HasPrefix(route.Path, parent.Path) {
			found = append(found, parent)
		}
	}
	return found
}
