package virtualserver

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// A detour sends a request to another URI of its server, within NGINX. A route
// with splits would pass it on under the URI that the client sent.

// checkDetours refuses snippets that make one.
func (e installed) checkDetours() *split.Problem {
	all := slices.Concat(detours(cmp.Or(e.ServerSnippets, e.settings.ServerSnippets), true), detours(e.settings.LocationSnippets, false), e.Around.Detours())
	for _, neighbour := range e.neighbours {
		all = append(all, detours(text(neighbour.LocationSnippets), false)...)
	}
	server := flatten(e.server)
	for _, detour := range all {
		if !slices.ContainsFunc(server, func(d nginx.Directive) bool {
			return d.Name == "location" && len(d.Args) > 0 && strings.HasPrefix(target(detour), nginx.Unquote(d.Args[len(d.Args)-1]))
		}) {
			return e.refuse("shares its server with the snippet %.80q, and a route with splits would get the client's URI in place of that one. "+
				"Make it a redirect, or give its target a location in the server's snippets.", detour.Head())
		}
	}
	return nil
}

// detours returns the directives for which NGINX searches a location anew.
func detours(snippets string, inServer bool) []nginx.Directive {
	return slices.DeleteFunc(flatten(directives(snippets)), func(d nginx.Directive) bool {
		switch {
		case d.Name == "rewrite" && len(d.Args) == 3:
			if flag := nginx.Unquote(d.Args[2]); flag != "last" && (flag != "break" || !inServer) {
				return true
			}
		case len(d.Args) == 0, !slices.Contains([]string{"rewrite", "auth_request", "error_page", "mirror", "try_files"}, d.Name):
			return true
		}
		uri := target(d)
		return !strings.HasPrefix(uri, "/") && (!strings.HasPrefix(uri, "$") || strings.HasPrefix(uri, "$scheme"))
	})
}

func target(detour nginx.Directive) string {
	if detour.Name == "rewrite" && len(detour.Args) == 3 {
		return nginx.Unquote(detour.Args[1])
	}
	return nginx.Unquote(detour.Args[len(detour.Args)-1])
}

// checkSignIn refuses a route that serves the sign-in page of an external authentication.
// Each denied request makes a detour there, and would reach the pods under its own URI.
func (e *editor) checkSignIn(changing []Route) *split.Problem {
	// Another VirtualServerRoute is no rival: NIC leaves it out whenever it is invalid.
	rivals := Spec{Routes: e.neighbours}.paths(func(route Route) bool { return !route.delegates() })
	serving := func(uri string, rivals []string) int {
		return slices.IndexFunc(changing, func(route Route) bool { return mayServe(route.Path, rivals, uri) })
	}
	if !slices.ContainsFunc(e.Around.SignIns(), func(uri string) bool { return serving(uri, rivals) >= 0 }) {
		return nil
	}
	names := e.serverPolicies()
	policies := make([]Policy, len(names))
	for i, name := range names {
		policies[i] = e.Around.Policy(name)
	}
	for i, policy := range policies {
		if policy.SignIn == "" {
			continue
		}
		others := rivals
		if hasOwnLocation(policy, policies) {
			others = slices.Concat([]string{policy.SignInBase}, rivals)
		}
		if at := serving(policy.SignIn, others); at >= 0 {
			return e.refuse("has the path %.80q, which serves the sign-in URI %.80q of Policy %s. With splits it would hand the pods each request that "+
				"is denied, under its own URI. Set that Policy's authSigninRedirectBasePath to cover the URI, or give the URI a route that is not split "+
				"in the VirtualServer itself.", changing[at].Path, policy.SignIn, names[i])
		}
	}
	return nil
}

// serverPolicies returns the name of each Policy that is in use anywhere on the server.
func (e *editor) serverPolicies() []types.NamespacedName {
	names := sets.New(resolve(e.Object.Namespace, e.ServerPolicies)...)
	for _, route := range e.neighbours {
		names.Insert(resolve(e.Object.Namespace, route.Policies)...)
	}
	for _, sibling := range e.Around.Siblings() {
		names.Insert(sibling.Policies...)
	}
	return slices.SortedFunc(slices.Values(names.UnsortedList()), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// hasOwnLocation reports whether NIC is sure to add a location for a Policy's SignInBase.
// It adds one to a server, and none for a Policy whose Auth it has met before.
func hasOwnLocation(policy Policy, all []Policy) bool {
	return !slices.ContainsFunc(all, func(other Policy) bool {
		return other.SignInBase != policy.SignInBase && (other.SignIn != "" || other.Auth == policy.Auth)
	})
}

// mayServe reports whether NGINX could choose a path for a URI, among these others.
func mayServe(path string, others []string, uri string) bool {
	modifier, rest := cutModifier(path)
	if !matches(path, uri) {
		return false
	}
	return modifier == "=" || !slices.ContainsFunc(others, func(other string) bool {
		otherModifier, otherRest := cutModifier(other)
		longer := !isRegex(modifier) && !isRegex(otherModifier) && len(otherRest) > len(rest)
		return (otherModifier == "=" || longer || modifier == "" && isRegex(otherModifier)) && matches(other, uri)
	})
}
