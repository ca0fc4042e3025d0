package virtualserver_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/load"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

func newShop(t *testing.T, weights ...int32) *scenario.Shop {
	t.Helper()
	shop := scenario.NewShop(sb, sb.NIC, scenario.VirtualServer, sb.Namespace(t), "shop", app.Steps(weights...)...)
	shop.Rollout.Spec.Replicas = new(int32(1))
	return shop
}

// setList replaces the upstreams or routes of a shop that is yet to be created.
func setList(t *testing.T, shop *scenario.Shop, name, text string) {
	t.Helper()
	var list []any
	require.NoError(t, yaml.Unmarshal([]byte(text), &list))
	require.NoError(t, unstructured.SetNestedSlice(shop.Virtual.Object, list, "spec", name))
}

func toFirstPause(t *testing.T, shop *scenario.Shop) {
	t.Helper()
	require.NoError(t, shop.Deploy(t.Context()))
	require.NoError(t, shop.SetImage(t.Context(), differential.Canary))
	require.NoError(t, shop.WaitStep(t.Context(), 1))
}

func TestTwoRolloutsShareAVirtualServer(t *testing.T) {
	ctx := begin(t)
	shop := newShop(t, 30)
	setList(t, shop, "upstreams", `[{name: app, service: shop-stable, port: 80}, {name: cart, service: cart-stable, port: 80}]`)
	setList(t, shop, "routes", `[{path: /shop/, action: {pass: app}}, {path: /cart/, action: {pass: cart}}]`)
	cart := app.New(sb, shop.Namespace, "cart", app.Steps(70)...)
	cart.Route(plugin)
	shop.Path, cart.Ingress, cart.Host, cart.Path = "/shop/", nil, shop.Host, "/cart/"
	require.NoError(t, cart.Create(ctx))
	toFirstPause(t, shop)

	require.NoError(t, cart.WaitHealthy(ctx))
	require.NoError(t, cart.SetImage(ctx, differential.Canary))
	require.NoError(t, cart.WaitStep(ctx, 1))
	before, err := shop.GetRoute(ctx)
	require.NoError(t, err)
	requireShare(t, shop.Target(), 30)
	requireShare(t, cart.Target(), 70)
	after, err := shop.GetRoute(ctx)
	require.NoError(t, err)
	assert.Equal(t, before.GetGeneration(), after.GetGeneration(), "the two take turns at writing")

	require.NoError(t, shop.Abort(ctx))
	require.NoError(t, shop.WaitAborted(ctx))
	requireShare(t, shop.Target(), 0)
	requireShare(t, cart.Target(), 70)
	require.NoError(t, cart.Promote(ctx))
	require.NoError(t, cart.WaitHealthy(ctx))
	require.NoError(t, shop.WaitRestored(ctx))
}

func TestASessionCookieKeepsAClientOnItsVersionUntilAnAbort(t *testing.T) {
	begin(t)
	for name, routes := range map[string]string{
		"plain route": `[{path: /, action: {pass: app}}]`,
		"own splits":  `[{path: /, splits: [{weight: 100, action: {pass: app}}, {weight: 0, action: {pass: next}}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, shop := begin(t), newShop(t, 50, 80)
			setList(t, shop, "routes", routes)
			setList(t, shop, "upstreams", `[{name: app, service: shop-stable, port: 80, sessionCookie: {enable: true, name: srv_id}},
				{name: next, service: shop-canary, port: 80, sessionCookie: {enable: true, name: srv_id}}]`)
			toFirstPause(t, shop)
			clients := clientOfEachVersion(t, shop)
			requireKept := func(weight int32) {
				requireShare(t, shop.Target(), weight)
				requireShare(t, clients[differential.Stable], 0)
				requireShare(t, clients[differential.Canary], 100)
			}

			requireKept(50)
			require.NoError(t, shop.Promote(ctx))
			require.NoError(t, shop.WaitStep(ctx, 3))
			requireKept(80)
			require.NoError(t, shop.Abort(ctx))
			require.NoError(t, shop.WaitAborted(ctx))
			requireShare(t, clients[differential.Canary], 0)
			require.NoError(t, shop.WaitRestored(ctx))

			require.NoError(t, shop.Retry(ctx))
			require.NoError(t, shop.WaitStep(ctx, 1))
			requireShare(t, clients[differential.Canary], 50) // Its cookie is from the attempt before.
		})
	}
}

// clientOfEachVersion returns, by version, a client that sends the session cookie which that version has set.
func clientOfEachVersion(t *testing.T, shop *scenario.Shop) map[string]load.Target {
	t.Helper()
	clients := map[string]load.Target{}
	for i := 0; len(clients) < 2; i++ {
		require.Less(t, i, 100, "only one version answers")
		answer, client := ask(t, shop.Target()), shop.Target()
		cookie, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
		client.Header = http.Header{"Cookie": {cookie}}
		clients[answer.Version] = client
	}
	return clients
}

// It freezes a replica that every test relies on, so it is not parallel.
func TestAValidStatusDoesNotSpeakForAFrozenReplica(t *testing.T) {
	sb.NeedCRDs(t)
	ctx := t.Context()
	shop := newShop(t, 20, 60)
	toFirstPause(t, shop)
	frozen := sb.NIC.FreezeOne(t)

	require.NoError(t, shop.Promote(ctx))
	state, err := shop.WaitOutcome(ctx, journal.Waiting)
	require.NoError(t, err)
	assert.Contains(t, state.Outcome.Outcome.Pending, frozen.Name)
	live, err := shop.GetRoute(ctx)
	require.NoError(t, err)
	status, _, err := unstructured.NestedString(live.Object, "status", "state")
	require.NoError(t, err)
	assert.Equal(t, "Valid", status)
	requireShare(t, frozen.Target(shop.Host, "/"), 20)
	rollout, err := shop.Get(ctx)
	require.NoError(t, err)
	assert.False(t, app.Verified(rollout, 60))

	require.NoError(t, frozen.Thaw())
	require.NoError(t, shop.WaitStep(ctx, 3))
	requireShare(t, frozen.Target(shop.Host, "/"), 60)
}

func TestACacheKeepsNoAnswerOfAnAbortedVersion(t *testing.T) {
	ctx := begin(t)
	// This is the key of a cache Policy, whose folder the sandbox lacks.
	nic := install(t, sandbox.NICOptions{Class: "caching", NoSnippets: true, ConfigMap: map[string]string{
		"http-snippets":     "proxy_cache_path /var/lib/nginx/cache keys_zone=answers:1m use_temp_path=off;",
		"location-snippets": "proxy_cache answers; proxy_cache_key $scheme$proxy_host$request_uri; proxy_cache_valid 200 10m;",
	}})
	shop := scenario.NewShop(sb, nic, scenario.VirtualServer, sb.Namespace(t), "shop", app.Steps(100)...)
	shop.Rollout.Spec.Replicas = new(int32(1))
	toFirstPause(t, shop)
	requireShare(t, shop.Target(), 100)
	require.NoError(t, shop.Abort(ctx))
	require.NoError(t, shop.WaitRestored(ctx))

	require.NoError(t, shop.SetImage(ctx, "v3"))
	require.NoError(t, shop.WaitStep(ctx, 1))
	assert.Equal(t, "v3", ask(t, shop.Target()).Version)
}
