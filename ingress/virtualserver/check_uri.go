package virtualserver

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// In a route with splits, $uri is that of an internal location, and the same for every request.

var (
	// needsOwnLocation finds the directives of a location that work on its URI without naming it.
	needsOwnLocation = regexp.MustCompile(`^internal$|^(?:rewrite|location|try_files) |\$\{?[1-9]\b`)
	// unaffected finds the directives around a location that run before it is chosen, only define something, or only log.
	unaffected = regexp.MustCompile(`^(?:if|set|return|rewrite|location|server|upstream|map|split_clients|\w+_zone|log_format|access_log|otel_\w+)$`)
	defined    = regexp.MustCompile(`^(?:map|split_clients) .* \$(\w+)$|^limit_req_zone .*zone=(\w+)`)
)

// uriReaders returns a pattern for $uri, and for each variable and zone that some snippets of the http block make from it.
func uriReaders(snippets ...string) *regexp.Regexp {
	reads, pending := regexp.MustCompile(`\$\{?(?:uri|document_uri)\b`), directives(strings.Join(snippets, "\n"))
	for {
		var made []string
		pending = slices.DeleteFunc(pending, func(directive nginx.Directive) bool {
			name := defined.FindStringSubmatch(directive.Head())
			if name == nil || !slices.ContainsFunc(flatten([]nginx.Directive{directive}), func(d nginx.Directive) bool { return reads.MatchString(d.Head()) }) {
				return false
			}
			made = append(made, name[1]+name[2])
			return true
		})
		if len(made) == 0 {
			return reads
		}
		reads = regexp.MustCompile(reads.String() + `|(?:\$\{?|zone=)(?:` + strings.Join(made, "|") + `)\b`)
	}
}

// checkSnippets refuses location snippets that rely on the request's own URI.
func (e installed) checkSnippets(route Route) *split.Problem {
	snippets := text(route.LocationSnippets)
	for _, parent := range e.delegators(route) {
		snippets = cmp.Or(snippets, text(parent.LocationSnippets))
	}
	for _, directive := range flatten(directives(cmp.Or(snippets, e.settings.LocationSnippets))) {
		if head := directive.Head(); needsOwnLocation.MatchString(head) || e.readsURI.MatchString(head) {
			return e.refuse("has %.80q in the location snippets of the path %.80q, its own or inherited, and with splits these see an internal URI, "+
				"also through a map. Use $request_uri or rewritePath instead.", head, route.Path)
		}
	}
	return nil
}

// checkInherited refuses a directive of the server or the http block that takes effect in each location, and reads the URI there.
func (e installed) checkInherited() *split.Problem {
	for _, directive := range slices.Concat(directives(e.settings.HTTPSnippets), directives(e.HTTPSnippets), e.serverDirectives()) {
		if !unaffected.MatchString(directive.Name) && e.readsURI.MatchString(directive.Head()) {
			return e.refuse("inherits the snippet %.80q, which goes by $uri, and with splits that is the same for every request. Use $request_uri instead.",
				directive.Head())
		}
	}
	return nil
}

// checkPolicies refuses a Policy that goes by $uri. All of a route's paths would share one cache entry, or one limit.
func (e *editor) checkPolicies(route Route) *split.Problem {
	for _, name := range e.policiesOn(route) {
		if e.Around.Policy(name).ReadsURI {
			return e.refuse("has the Policy %.80q on the path %.80q, which reads $uri, and with splits that is the same for every request. "+
				"Use $request_uri in it.", name, route.Path)
		}
	}
	return nil
}
