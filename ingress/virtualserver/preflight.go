package virtualserver

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// preflight returns the match, if one is needed, by which NGINX goes on answering CORS
// preflights itself. With splits NIC rewrites a prefix by "rewrite … break", which ends the
// location's script before its answer to OPTIONS. The match leads to a location without it.
func (e *editor) preflight(route Route) []Match {
	cors := func(name types.NamespacedName) bool { return e.Around.Policy(name).CORS }
	if !route.direct() || !route.Action.rewrites() || isRegex(route.Path) || !slices.ContainsFunc(e.policiesOn(route), cors) {
		return nil
	}
	action := route.Action.to(route.Action.upstream())
	action.Proxy.RewritePath = nil
	return []Match{e.id.match(action, Condition{Variable: new("$request_method"), Value: new(http.MethodOptions)})}
}
