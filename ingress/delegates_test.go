package ingress_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

func serverOf(name, class, routes string) string {
	return fmt.Sprintf(`{apiVersion: k8s.nginx.org/v1, kind: VirtualServer, metadata: {namespace: shop, name: %s, uid: %[1]s, creationTimestamp: "2026-01-01T00:00:00Z"},
		spec: {ingressClassName: %q, host: a.example.com, routes: [%s]}}`, name, class, routes)
}

func delegateOf(name, class, path, service string) string {
	return fmt.Sprintf(`{apiVersion: k8s.nginx.org/v1, kind: VirtualServerRoute, metadata: {namespace: shop, name: %s, uid: %[1]s, labels: {app: shop}},
		spec: {ingressClassName: %q, host: a.example.com, upstreams: [{name: u, service: %s, port: 80}], subroutes: [{path: %q, action: {pass: u}}]}}`,
		name, class, service, path)
}

func TestOnlyTheDelegatesThatNICAttachesToARouteAreSplit(t *testing.T) {
	view := viewOf(t,
		serverOf("web", "nginx", "{path: /api, routeSelector: {matchLabels: {app: shop}}}, {path: /admin, routeSelector: {matchLabels: {app: shop}}}"),
		delegateOf("api", "", "/api/v1", "stable"), delegateOf("admin", "", "/admin", "stable"),
		delegateOf("of-another-class", "internal", "/api/v2", "stable"), delegateOf("under-no-route", "", "/old", "stable"))
	wanted := splitOf(20, split.VirtualServer, "")
	wanted.Routes[0].Path = "/api"
	site := only(t, view, wanted)
	require.Nil(t, site.Problem)
	assert.Equal(t, []string{"a.example.com/api/v1"}, site.Routes)
}

func TestAServerThatCannotBeConfirmedIsRefused(t *testing.T) {
	const route = "{path: /api, route: api}"
	web, api := serverOf("web", "nginx", route), delegateOf("api", "", "/api", "stable")
	wanted := splitOf(20, split.VirtualServer, "")

	problem := only(t, viewOf(t, web, api, ingressOn("older", 2025, "a.example.com")), wanted).Problem
	require.NotNil(t, problem)
	assert.Equal(t, split.RouteTaken, problem.Reason)
	assert.Nil(t, only(t, viewOf(t, web, api, ingressOn("younger", 2027, "a.example.com"), serverOf("zinternal", "internal", route)), wanted).Problem)

	wanted.Routes = append(wanted.Routes, split.Route{Kind: split.VirtualServer, Name: "internal"})
	problem = only(t, viewOf(t, web, api, serverOf("internal", "internal", route)), wanted).Problem
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "a VirtualServerRoute of its own")
}

func TestADelegateWakesOnlyTheRolloutsThatItLeadsTo(t *testing.T) {
	var woken int
	view := ingress.NewView([]string{"nic"}, func(types.NamespacedName) { woken++ })
	put(t, view, strings.Split(surroundings, "---")...)
	put(t, view, serverOf("web", "nginx", "{path: /api, route: api}, {path: /cart, route: cart}"), delegateOf("api", "", "/api", "stable"), delegateOf("cart", "", "/cart", "cart"))
	require.Nil(t, only(t, view, splitOf(20, split.VirtualServer, "")).Problem)

	put(t, view, strings.Replace(delegateOf("cart", "", "/cart/v2", "cart"), "action:", "policies: [{name: limit}], action:", 1))
	assert.Zero(t, woken)
	put(t, view, delegateOf("cart", "", "/cart/v2", "stable"))
	assert.NotZero(t, woken)
}

func TestAnotherTeamsSubrouteCanRuleASplitOut(t *testing.T) {
	const (
		policy = `{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {namespace: team, name: sso}, spec: {externalAuth: {authURI: /auth, authSigninURI: %s}}}`
		admin  = `{apiVersion: k8s.nginx.org/v1, kind: VirtualServerRoute, metadata: {namespace: team, name: %s},
			spec: {host: a.example.com, subroutes: [{path: /admin, policies: [{name: sso}], action: {pass: %s}}]}}`
	)
	var woken int
	view := ingress.NewView([]string{"nic"}, func(types.NamespacedName) { woken++ })
	put(t, view, strings.Split(surroundings, "---")...)
	put(t, view, serverOf("web", "nginx", "{path: /, route: all}, {path: /admin, route: team/admin}"), delegateOf("all", "", "/", "stable"),
		fmt.Sprintf(policy, "/signin"), fmt.Sprintf(admin, "unasked", "a"))
	problem := func() *split.Problem {
		woken = 0
		return only(t, view, splitOf(20, split.VirtualServer, "")).Problem
	}
	require.Nil(t, problem())

	put(t, view, fmt.Sprintf(admin, "admin", "a"))
	assert.NotZero(t, woken)
	require.NotNil(t, problem())
	assert.Contains(t, problem().Message, "Policy team/sso")

	put(t, view, fmt.Sprintf(admin, "admin", "b"))
	assert.Zero(t, woken)
	put(t, view, fmt.Sprintf(policy, "/oauth2/signin"))
	assert.NotZero(t, woken)
	assert.Nil(t, problem())
}

func TestAServerWhoseVariablesAreAnothersIsRefused(t *testing.T) {
	namesake := func(class string) string {
		return strings.NewReplacer("namespace: shop", "namespace: shop-eu", "a.example", "b.example").Replace(serverOf("web", class, ""))
	}
	ours, api := serverOf("eu-web", "nginx", "{path: /api, route: api}"), delegateOf("api", "", "/api", "stable")
	wanted := splitOf(20, split.VirtualServer, "")
	wanted.Routes[0].Name = "eu-web"

	problem := only(t, viewOf(t, ours, api, namesake("nginx")), wanted).Problem
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "VirtualServer shop-eu/web")
	assert.Nil(t, only(t, viewOf(t, ours, api, namesake("internal")), wanted).Problem)
}

func TestADetourInAnotherSubrouteRulesASplitOut(t *testing.T) {
	admin := strings.Replace(delegateOf("admin", "", "/admin", "admin"), "action:", "location-snippets: 'error_page 403 /denied;', action:", 1)
	view := viewOf(t, serverOf("web", "nginx", "{path: /, route: all}, {path: /admin, routeSelector: {matchLabels: {app: shop}}}"), delegateOf("all", "", "/", "stable"), admin)
	problem := only(t, view, splitOf(20, split.VirtualServer, "")).Problem
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, `"error_page 403 /denied"`)
}
