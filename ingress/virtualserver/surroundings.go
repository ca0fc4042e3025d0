package virtualserver

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
)

// Surroundings is what bears on a split from beyond its object and that object's parent.
// A host may have hundreds of VirtualServerRoutes, so a check asks for Siblings only if it must.
type Surroundings interface {
	Policy(name types.NamespacedName) Policy
	// SignIns returns the SignIn of every Policy, used here or not.
	SignIns() []string
	// Siblings returns those in the server's other VirtualServerRoutes, and Detours all their Detours.
	Siblings() []Sibling
	Detours() []nginx.Directive
}

// Policy is what of NIC's Policy bears on a split.
type Policy struct {
	CORS bool
	// ReadsURI is set if its cache key, its rate limit or its sign-in URI reads $uri.
	ReadsURI bool
	// VerifiesUpstreamName is set if pods must show a certificate for the name of their upstream.
	VerifiesUpstreamName bool
	// Auth is the URI that its external authentication asks. A request that is denied there
	// goes on to the path SignIn, if that is set, and NIC adds a location for SignInBase.
	Auth, SignIn, SignInBase string
}

// Sibling is what of a subroute bears on splits in the other objects of its server.
// It is the same whether or not the subroute is split.
type Sibling struct {
	Path string
	// Direct is set if its user gave it no splits or matches.
	Direct   bool
	Policies []types.NamespacedName
	// Detours are those of its snippets that send a request to another URI.
	Detours []nginx.Directive
}

// Siblings returns those Plain subroutes of a VirtualServerRoute that have such a bearing.
func Siblings(namespace string, plain Spec) (siblings []Sibling) {
	for _, route := range plain.Subroutes {
		sibling := Sibling{route.Path, route.direct(), resolve(namespace, route.Policies), detours(text(route.LocationSnippets), false)}
		if isRegex(route.Path) || len(sibling.Policies)+len(sibling.Detours) > 0 {
			siblings = append(siblings, sibling)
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

// policiesOn returns the Policies that apply to a route.
func (e *editor) policiesOn(route Route) []types.NamespacedName {
	names := route.Policies
	if len(names) == 0 {
		for _, parent := range e.delegators(route) {
			names = slices.Concat(names, parent.Policies)
		}
	}
	return resolve(e.Object.Namespace, slices.Concat(e.ServerPolicies, names))
}

// delegators returns the VirtualServer's routes from which a subroute may inherit.
func (e *editor) delegators(route Route) []Route {
	var found []Route
	for _, parent := range e.Parent {
		if parent.Names(e.Object.Namespace, e.Object.Key(), e.Labels) && (parent.Delegate != nil || strings.HasPrefix(route.Path, parent.Path)) {
			found = append(found, parent)
		}
	}
	return found
}
