package virtualserver

import (
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// checkSignIn refuses a route that serves the sign-in page of an external authentication.
// NIC sends a denied request there within NGINX, and a route with splits would pass it
// on under the URI that the client sent: the very one that was denied.
func (e *editor) checkSignIn(changing []Route) *split.Problem {
	names := e.serverPolicies()
	policies := make([]Policy, len(names))
	for i, name := range names {
		policies[i] = e.policy(name)
	}
	for i, policy := range policies {
		if policy.SignIn == "" {
			continue
		}
		uri, _, _ := strings.Cut(policy.SignIn, "?")
		rivals := Spec{Routes: e.neighbours}.paths(func(route Route) bool { return !route.delegates() })
		if hasOwnLocation(policy, policies) {
			rivals = append(rivals, policy.SignInBase)
		}
		for _, route := range changing {
			if mayServe(route.Path, rivals, uri) {
				return e.refuse("has the path %.80q, which serves the sign-in URI %.80q of Policy %s. With splits it would hand the pods each request that "+
					"is denied, under its own URI. Set that Policy's authSigninRedirectBasePath to cover the URI, or give the URI a route that is not split.",
					route.Path, uri, names[i])
			}
		}
	}
	return nil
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
		return (otherModifier == "=" || longer) && matches(other, uri)
	})
}
