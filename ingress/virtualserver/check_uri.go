package virtualserver

import (
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// checkPolicies refuses a cache or a rate limit that goes by $uri. With splits that
// is one value for all of a route's paths, which would share one cache entry.
func (e *editor) checkPolicies(route Route) *split.Problem {
	names := slices.Concat(e.ServerPolicies, route.Policies)
	for _, parent := range e.delegators(route) {
		names = append(names, parent.Policies...)
	}
	for _, policy := range resolve(e.Object.Namespace, names) {
		if e.policy(policy).KeyedOnURI {
			return e.refuse("has the Policy %.80q on the path %.80q, whose key reads $uri, and with splits that is the same for every request. "+
				"Use $request_uri in the key.", policy, route.Path)
		}
	}
	return nil
}

// checkInternalRequests refuses snippets that send a request to another URI of the
// server. A route with splits would pass it on under the URI that the client sent.
func (e installed) checkInternalRequests() *split.Problem {
	server := flatten(e.serverDirectives())
	all := slices.Concat(server, flatten(directives(e.settings.LocationSnippets)))
	for _, neighbour := range e.neighbours {
		all = append(all, flatten(directives(text(neighbour.LocationSnippets)))...)
	}
	for _, sibling := range e.Siblings {
		all = append(all, flatten(directives(sibling.Snippets))...)
	}
	for i, directive := range all {
		target := internalTarget(directive, i < len(server))
		ownLocation := slices.ContainsFunc(server, func(d nginx.Directive) bool {
			return d.Name == "location" && len(d.Args) > 0 && strings.HasPrefix(target, nginx.Unquote(d.Args[len(d.Args)-1]))
		})
		if target != "" && !ownLocation {
			return e.refuse("shares its server with the snippet %.80q, and a route with splits would get the client's URI in place of that one. "+
				"Make it a redirect, or give its target a location in the server's snippets.", directive.Head())
		}
	}
	return nil
}

// internalTarget returns the URI for which a directive makes NGINX search a location, or "".
func internalTarget(directive nginx.Directive, inServer bool) string {
	if len(directive.Args) == 0 {
		return ""
	}
	target := nginx.Unquote(directive.Args[len(directive.Args)-1])
	switch {
	case directive.Name == "rewrite" && len(directive.Args) == 3 && (target == "last" || target == "break" && inServer):
		target = nginx.Unquote(directive.Args[1])
	case directive.Name == "rewrite" && len(directive.Args) == 2:
	case !slices.Contains([]string{"auth_request", "error_page", "mirror", "try_files"}, directive.Name):
		return ""
	}
	if !strings.HasPrefix(target, "/") && (!strings.HasPrefix(target, "$") || strings.HasPrefix(target, "$scheme")) {
		return ""
	}
	return target
}
