package virtualserver

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

const (
	// nginxBodyLimit is the default of both NGINX and NIC.
	nginxBodyLimit = "1m"
	// decodeURI makes NIC rewrite the decoded path, as it does without splits.
	decodeURI = "set $request_uri_no_args $uri"
)

// installed is an edit as one installation of NIC would serve it.
type installed struct {
	*editor
	settings nic.Settings
	// http holds the ConfigMap's snippets for the http block, and server those of the server.
	http, server []nginx.Directive
	// readsURI finds a directive whose effect depends on $uri.
	readsURI *regexp.Regexp
}

// checkSettings makes the checks that depend on NIC's ConfigMap.
func (e *editor) checkSettings(changing []Route) *split.Problem {
	for _, settings := range e.NIC {
		each := installed{
			editor: e, settings: settings, http: directives(settings.HTTPSnippets),
			server:   directives(cmp.Or(e.ServerSnippets, settings.ServerSnippets)), // A VirtualServer's own displace the ConfigMap's.
			readsURI: uriReaders(e.HTTPSnippets, settings.HTTPSnippets),
		}
		var problem *split.Problem
		for _, route := range changing {
			if problem == nil {
				problem = cmp.Or(each.checkRewrite(route), each.checkBodyLimit(route), each.checkSnippets(route))
			}
		}
		if problem = cmp.Or(problem, each.checkInherited(), each.checkDetours()); problem == nil {
			continue
		}
		if len(e.NIC) > 1 {
			problem.Message += " Several installations of NIC serve the object, and this holds for each."
		}
		return problem
	}
	return nil
}

// checkRewrite refuses a rewritePath that would come out differently. With splits,
// NIC matches "^PATH" against the URI as it was sent, and NGINX escapes the result again.
func (e installed) checkRewrite(route Route) *split.Problem {
	if !route.Action.rewrites() {
		return nil
	}
	modifier, path := cutModifier(route.Path)
	upstream, _ := e.spec.upstream(route.Action.upstream())
	switch {
	case !isRegex(modifier) && text(upstream.Type) == "grpc":
		return e.refuse("has a rewritePath on the gRPC path %.80q, which NIC ignores only for as long as the route has no splits. Remove it.", route.Path)
	case modifier == "~" && !strings.HasPrefix(path, "^"), modifier == "~*" && !strings.HasPrefix(path, "^(?i)"):
		return e.refuse("has a rewritePath on the path %.80q, and with splits NIC answers 500 to a request that matches only further on or in another case. "+
			"Start the pattern with ^, or after ~* with ^(?i).", route.Path)
	case !isRegex(modifier) && (modifier != "" || strings.ContainsAny(path, `+*?()[]|^$`)):
		pattern, rest := "~ ^"+regexp.QuoteMeta(path)+"(.*)", ", and end rewritePath with $1"
		if modifier == "=" {
			pattern, rest = "~ ^"+regexp.QuoteMeta(path)+"$", ""
		}
		return e.refuse("has a rewritePath on the path %.80q, to which NIC answers 500 once the route has splits. Write the path as %.100q%s.", route.Path, pattern, rest)
	case !slices.ContainsFunc(e.server, func(d nginx.Directive) bool { return d.Head() == decodeURI }):
		return e.refuse("has a rewritePath on the path %.80q, and with splits NIC escapes its requests twice: %%20 reaches both versions as %%2520. "+
			`Add "%s;" to %s. Or, if no URL here has an escape, write the route with splits of 100 to stable and 0 to the canary.`,
			route.Path, decodeURI, e.serverPlace())
	}
	return nil
}

// checkBodyLimit refuses a route that accepts more than the bare location in front of it.
func (e installed) checkBodyLimit(route Route) *split.Problem {
	upstream, _ := e.spec.upstream(route.Action.upstream())
	limit, outer := cmp.Or(text(upstream.ClientMaxBodySize), e.settings.ClientMaxBodySize, nginxBodyLimit), nginxBodyLimit
	for _, directive := range slices.Concat(e.http, e.server) {
		if directive.Name == "client_max_body_size" && len(directive.Args) == 1 {
			outer = strings.Trim(directive.Args[0], `"'`)
		}
	}
	if bodyLimit(limit) > bodyLimit(outer) {
		return e.refuse("accepts bodies of size %.20q on the path %.80q, but NIC holds a route with splits to its server's limit of %.20q. "+
			`Put "client_max_body_size %.20s;" in %s, in place of any limit that is there. Each route keeps its own limit.`, limit, route.Path, outer, limit, e.serverPlace())
	}
	return nil
}

func (e *editor) serverPlace() string {
	if e.ServerSnippets != "" {
		return "the VirtualServer's server-snippets"
	}
	return "server-snippets in NIC's ConfigMap, which needs no -enable-snippets"
}

// directives returns none for snippets that NGINX could not load either.
func directives(snippets string) []nginx.Directive {
	parsed, _ := nginx.Parse(snippets)
	return parsed
}

// flatten returns directives along with all that is in their blocks.
func flatten(directives []nginx.Directive) []nginx.Directive {
	for i := 0; i < len(directives); i++ {
		directives = append(directives, directives[i].Block...)
	}
	return directives
}

// bodyLimit reads one of NGINX's sizes, in which 0 is no limit.
func bodyLimit(size string) uint64 {
	size = strings.ToLower(strings.TrimSpace(size))
	digits := strings.TrimRight(size, "kmg")
	bytes, err := strconv.ParseUint(digits, 10, 32)
	if err != nil || bytes == 0 {
		return ^uint64(0)
	}
	if unit := size[len(digits):]; unit != "" {
		bytes <<= 10 * (1 + strings.Index("kmg", unit[:1]))
	}
	return bytes
}
