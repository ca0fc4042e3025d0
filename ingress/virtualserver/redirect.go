package virtualserver

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// NGINX redirects /docs to /docs/ only while the location /docs/ itself proxies,
// which that of a split route does not. So a block brings a route that does it.

var redirectable = regexp.MustCompile(`^[\w/.~@:,=+-]+$`)

// bare returns the path that NGINX redirects to a route for now, or "".
func (e *editor) bare(route Route) string {
	modifier, path := cutModifier(route.Path)
	bare, slashed := strings.CutSuffix(path, "/")
	taken := func(other Route) bool {
		modifier, path := cutModifier(other.Path)
		return !isRegex(modifier) && path == bare && !other.delegates()
	}
	if !slashed || isRegex(modifier) || !route.direct() || slices.ContainsFunc(e.neighbours, taken) {
		return ""
	}
	return bare
}

// redirect returns the route that redirects a bare path to a route of the user's.
//
// NIC's redirect action cannot carry a query over. A rewritePath that is a whole
// URL can: NGINX answers it with a 302, and never asks the upstream.
func (e *editor) redirect(bare string, to Route) Route {
	withQuery := func(scheme string) Choice {
		return Choice{Action: &Action{Proxy: &Proxy{Upstream: to.Action.upstream(), RewritePath: new(scheme + "://" + e.spec.Host + bare + "/")}}}
	}
	pattern := "^" + regexp.QuoteMeta(bare)
	// NGINX's own redirect is under no Policy. This one is under the server's, which the route's may relax.
	var policies []PolicyName
	if len(e.ServerPolicies) > 0 {
		policies = to.Policies
	}
	return Route{
		Path:     e.id.path(pattern + "$"),
		Policies: policies,
		Matches: []Match{
			{
				Conditions: []Condition{{Variable: new("$request_uri"), Value: new("!~" + pattern + "[?].")}},
				Choice:     Choice{Action: &Action{Redirect: &Redirect{URL: "${scheme}://${host}" + bare + "/", Code: new(http.StatusMovedPermanently)}}},
			},
			{Conditions: []Condition{{Variable: new("$scheme"), Value: new("https")}}, Choice: withQuery("https")},
		},
		Choice: withQuery("http"),
	}
}

// beforeRegex returns the place of redirects. NGINX's own outranks every regular
// expression, and of those it takes the first that matches.
func beforeRegex(routes []Route) int {
	if first := slices.IndexFunc(routes, func(route Route) bool { return isRegex(route.Path) }); first >= 0 {
		return first
	}
	return len(routes)
}

// checkRedirect refuses a route whose redirect a block cannot keep.
func (e *editor) checkRedirect(route Route) *split.Problem {
	bare := e.bare(route)
	// A ^~ prefix would outrank the block's route, and that a subroute for the same path.
	rivals := slices.ContainsFunc(e.neighbours, func(other Route) bool {
		modifier, path := cutModifier(other.Path)
		return modifier == "^~" && strings.HasPrefix(bare, path) || other.delegates() && path == bare
	})
	if bare == "" || e.spec.Subroutes == nil && !strings.HasPrefix(e.spec.Host, "*") && redirectable.MatchString(bare) && !rivals {
		return nil
	}
	return e.refuse("has the path %.80q, to which NGINX stops redirecting %.80q once the route has splits. "+
		`Drop the last slash, or add this route to the VirtualServer: {path: %.80q, action: {redirect: {url: %.100q}}}.`,
		route.Path, bare, "="+bare, "${scheme}://${host}"+bare+"/")
}
