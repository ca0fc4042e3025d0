package virtualserver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

const maxRoutes = 1000

// check refuses the routes that NIC would serve differently once they are split.
// NIC then gives a route's path to a bare location, which only rewrites the URI
// to that of an internal one, such as /internal_location_splits_0_split_1.
func (e *editor) check() *split.Problem {
	if problem := e.checkSize(); problem != nil {
		return problem
	}
	var changing []Route
	for n, route := range e.spec.AllRoutes() {
		if !route.direct() || !e.taken.Has(route.Path) {
			continue
		}
		changing = append(changing, route)
		if problem := cmp.Or(e.checkPath(route), e.checkOrder(n), e.checkDelegatedOrder(route), e.checkRedirect(route), e.checkPolicies(route)); problem != nil {
			return problem
		}
	}
	if len(changing) == 0 {
		return nil
	}
	return cmp.Or(e.checkSettings(changing), e.checkServerName(), e.checkShadows(), e.checkSignIn(changing))
}

func (e *editor) checkSize() *split.Problem {
	switch count := len(e.spec.AllRoutes()); {
	case count > maxRoutes:
		return e.Object.Refuse(split.LimitExceeded, "has %d routes, and the limit is %d. Move some to a VirtualServerRoute.", count, maxRoutes)
	case e.taken.Len() > maxSplitRoutes:
		return e.Object.Refuse(split.LimitExceeded, "has %d routes to split, and the limit is %d. Move some to a VirtualServerRoute.", e.taken.Len(), maxSplitRoutes)
	}
	return nil
}

// checkServerName refuses a name from which NIC makes no valid NGINX variable. It
// makes them only for routes with splits or matches, and every reload would fail.
func (e *editor) checkServerName() *split.Problem {
	const longest = 190 // With NIC's additions, a name must fit a hash bucket of 256 bytes.
	if strings.Contains(e.Server, ".") || len(e.Object.Namespace)+len(e.Server) > longest {
		return e.refuse("is served under the name %.80q, from which NIC makes an invalid variable for a route with splits. "+
			"Give the VirtualServer a name with no dot, and of at most %d characters together with its namespace.", e.Server, longest)
	}
	return nil
}

// checkPolicies refuses a Policy that goes by something which a split changes.
func (e *editor) checkPolicies(route Route) *split.Problem {
	for _, name := range e.policiesOn(route) {
		switch policy := e.Around.Policy(name); {
		case policy.ReadsURI:
			return e.refuse("has the Policy %.80q on the path %.80q, which reads $uri, and with splits that is the same for every request. "+
				"Use $request_uri in it.", name, route.Path)
		case policy.VerifiesUpstreamName:
			return e.refuse("has the Policy %.80q on the path %.80q, which verifies pods under the name of their upstream, and the canary's has another. "+
				"Set its sslName to the name in their certificate.", name, route.Path)
		}
	}
	return nil
}

// direct reports whether NIC serves the route, as its user wrote it, from its own location.
func (r Route) direct() bool {
	return r.Action != nil && !slices.ContainsFunc(r.Matches, func(m Match) bool { return m.tag() == "" })
}

func (e *editor) refuse(format string, args ...any) *split.Problem {
	return e.Object.Refuse(split.Unsplittable, format, args...)
}
