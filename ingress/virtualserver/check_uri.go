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
	uriVariable = regexp.MustCompile(`\$\{?(?:uri|document_uri)\b`)
	// needsOwnLocation finds the directives of a location that work on its URI without naming it.
	needsOwnLocation = regexp.MustCompile(`^internal$|^(?:rewrite|location|try_files) |\$\{?[1-9]\b`)
	// logs finds the directives that change no request and no answer.
	logs = regexp.MustCompile(`^(?:log_format|access_log|otel_\w+)$`)
	// stays finds the directives around a location that do not take effect in it: they run before it
	// is chosen, only define something, or are displaced by NIC's own.
	stays   = regexp.MustCompile(`^(?:if|set|return|rewrite|location|server|upstream|map|split_clients|\w+_zone|\w+_set_header)$`)
	defines = regexp.MustCompile(`^(?:map|split_clients) .* \$(\w+)$|^limit_(?:req|conn)_zone .*zone=([^\s:]+)`)
)

// ReadsURI reports whether a value has $uri in it.
func ReadsURI(value string) bool { return uriVariable.MatchString(value) }

// uriReaders returns a pattern for $uri, and for each variable and zone that some snippets of the http block make from it.
func uriReaders(snippets ...string) *regexp.Regexp {
	reads, pending := uriVariable, directives(strings.Join(snippets, "\n"))
	for {
		var made []string
		pending = slices.DeleteFunc(pending, func(directive nginx.Directive) bool {
			name := defines.FindStringSubmatch(directive.Head())
			if name == nil || !slices.ContainsFunc(flatten([]nginx.Directive{directive}), func(d nginx.Directive) bool { return reads.MatchString(d.Head()) }) {
				return false
			}
			if variable, zone := name[1], name[2]; variable != "" {
				made = append(made, `\$\{?`+variable+`\b`)
			} else {
				made = append(made, `(?:zone=|^limit_conn )`+regexp.QuoteMeta(zone)+`(?: |$)`)
			}
			return true
		})
		if len(made) == 0 {
			return reads
		}
		reads = regexp.MustCompile(reads.String() + "|" + strings.Join(made, "|"))
	}
}

// checkSnippets refuses location snippets that rely on the request's own URI.
func (e installed) checkSnippets(route Route) *split.Problem {
	snippets := text(route.LocationSnippets)
	for _, parent := range e.delegators(route) {
		snippets = cmp.Or(snippets, text(parent.LocationSnippets))
	}
	own := flatten(directives(cmp.Or(snippets, e.settings.LocationSnippets)))
	setsQuery := func(d nginx.Directive) bool { return strings.HasPrefix(d.Head(), "set $args ") }
	if !route.Action.rewrites() && slices.ContainsFunc(slices.Concat(own, flatten(e.server)), setsQuery) {
		return e.refuse(`has a snippet with "set $args" for the path %.80q, and with splits pods get the query that the client sent. `+
			"Make it a redirect, or change the query in your application.", route.Path)
	}
	for _, directive := range own {
		if head := directive.Head(); !logs.MatchString(directive.Name) && (needsOwnLocation.MatchString(head) || e.readsURI.MatchString(head)) {
			return e.refuse("has %.80q in the location snippets of the path %.80q, its own or inherited, and with splits these see an internal URI, "+
				"also through a map. Use $request_uri or rewritePath instead.", head, route.Path)
		}
	}
	return nil
}

// checkInherited refuses a directive of the server or the http block that takes effect in each location, and reads the URI there.
func (e installed) checkInherited() *split.Problem {
	for _, directive := range slices.Concat(e.http, directives(e.HTTPSnippets), e.server) {
		if !stays.MatchString(directive.Name) && !logs.MatchString(directive.Name) && e.readsURI.MatchString(directive.Head()) {
			return e.refuse("inherits the snippet %.80q, which goes by $uri, and with splits that is the same for every request. Use $request_uri instead.",
				directive.Head())
		}
	}
	return nil
}
