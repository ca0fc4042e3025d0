package virtualserver_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/backend"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/load"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

// The routes in this file have splits of their user's. Each shows what a refusal
// spares a route that has none, and a NIC that fails a test here needs one refusal less.
var splits = strings.NewReplacer(
	"PASS", "splits: [{weight: 50, action: {pass: app}}, {weight: 50, action: {pass: app}}]",
	"REWRITE", "splits: [{weight: 100, action: {proxy: {upstream: app, rewritePath: /v1}}}, {weight: 0, action: {pass: app}}]")

// secondServer returns another VirtualServer, for the host second.<host>.
func secondServer(name, spec string) string {
	return "\n" + strings.NewReplacer("{name: shop}", "{name: "+name+"}", "<host>", "second.<host>").Replace(server(splits.Replace(spec)))
}

func TestWhatNICDoesToARouteWithSplits(t *testing.T) {
	begin(t)
	s := differential.Deploy(t, sb, sb.NIC, shape{Plugin: plugin, Manifests: server(splits.Replace(`
  upstreams: [{name: app, service: other, port: 80, client-max-body-size: 3m}]
  routes:
  - {path: /plain/, action: {proxy: {upstream: app, rewritePath: /v1/}}}
  - {path: /upload, PASS}
  - {path: /docs/, PASS}
  - {path: /api, REWRITE}
  - {path: =/exact, REWRITE}
  - {path: '~* ^/case', REWRITE}
  - {path: '~ ^/order/admin', action: {return: {code: 403, body: closed}}}
  - {path: '~ ^/order', PASS}`)) + secondServer("greedy", `
  upstreams: [{name: app, service: other, port: 80}]
  routes: [{path: '~ ^/(.*)', PASS}]`)})
	at := func(path string) load.Target { return s.Aim(route{Path: path}) }
	require.NoError(t, at("/plain/").WaitServing(t.Context(), differential.Other))

	assert.Equal(t, "/v1/a%20b", received(t, at("/plain/a%20b")).URI)
	assert.Equal(t, "/v1/a%2520b", received(t, at("/api/a%20b")).URI)
	assert.EqualValues(t, 2<<20, received(t, upload(at("/plain/"))).BodyLength)
	assert.Equal(t, http.StatusRequestEntityTooLarge, ask(t, upload(at("/upload"))).Status)
	for path, status := range map[string]int{
		"/plain": http.StatusMovedPermanently, "/docs": http.StatusNotFound,
		"/exact": http.StatusInternalServerError, "/CASE": http.StatusInternalServerError, "/order/admin": http.StatusOK,
	} {
		assert.Equal(t, status, ask(t, at(path)).Status, path)
	}
	waitStatus(t, s.Aim(route{Host: "second.<host>"}), http.StatusInternalServerError)
}

func TestWhatARouteWithSplitsDoesToTheRestOfItsServer(t *testing.T) {
	begin(t)
	s := differential.Deploy(t, sb, sb.NIC, shape{Plugin: plugin, Manifests: signIn + server(splits.Replace(`
  upstreams: [{name: app, service: other, port: 80}]
  routes:
  - {path: /, PASS, errorPages: [{codes: [413], return: {body: too large}}]}
  - {path: /admin, action: {pass: app}, policies: [{name: sso}]}
  - {path: '~ ^/api/billing', route: billing}
  - {path: '~ ^/api', PASS}`)) + `
---
apiVersion: k8s.nginx.org/v1
kind: VirtualServerRoute
metadata: {name: billing}
spec:
  host: <host>
  ingressClassName: <class>
  subroutes: [{path: '~ ^/api/billing', splits: [{weight: 50, action: {return: {code: 402, body: a}}}, {weight: 50, action: {return: {code: 402, body: b}}}]}]`})
	at := func(path string) load.Target { return s.Aim(route{Path: path}) }
	waitStatus(t, at("/admin/secret"), http.StatusUnauthorized)

	assert.Contains(t, string(ask(t, at("/admin/secret")).Body), `"uri":"/admin/secret"`, "a denied request reaches the pod")
	assert.Equal(t, http.StatusOK, ask(t, at("/api/billing")).Status, "the delegate is overtaken")
	assert.Equal(t, http.StatusInternalServerError, ask(t, at(backend.HandOverPath)).Status, "X-Accel-Redirect goes round in a circle")
	assert.NotEqual(t, "too large", string(ask(t, upload(at("/"))).Body))
}

func TestWhatNICDoesAroundARouteWithSplits(t *testing.T) {
	ctx := begin(t)
	nic := install(t, sandbox.NICOptions{
		Class: "trapped", NoSnippets: true, ConfigMap: map[string]string{"server-snippets": "rewrite ^/old/(.*) /new/$1 last;"},
	})
	s := differential.Deploy(t, sb, nic, shape{Plugin: plugin, Manifests: `---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: once}, spec: {rateLimit: {rate: 1r/m, key: '${uri}', zoneSize: 1M}}}
` + server(splits.Replace(`
  upstreams: [{name: app, service: other, port: 80}]
  routes:
  - {path: /new/plain, action: {pass: app}}
  - {path: /new/split, PASS}
  - {path: /limited/plain, action: {pass: app}, policies: [{name: once}]}
  - {path: /limited/split, policies: [{name: once}], splits: [{weight: 100, action: {pass: app}}, {weight: 0, action: {pass: app}}]}`))})
	at := func(path string) load.Target { return s.Aim(route{Path: path}) }
	require.NoError(t, at("/new/plain").WaitServing(ctx, differential.Other))

	t.Log("a snippet's rewrite is lost")
	assert.Equal(t, "/new/plain", received(t, at("/old/plain")).URI)
	assert.Equal(t, "/old/split", received(t, at("/old/split")).URI)

	t.Log("all paths share one key")
	for _, path := range []string{"/limited/plain/a", "/limited/plain/b", "/limited/split/a"} {
		assert.Equal(t, http.StatusOK, ask(t, at(path)).Status, path)
	}
	assert.Equal(t, http.StatusServiceUnavailable, ask(t, at("/limited/split/b")).Status)

	t.Log("a dot in the name fails the reload")
	require.NoError(t, s.CheckAccepted(ctx))
	s.Apply(t, secondServer("shop.example.com", `
  upstreams: [{name: app, service: other, port: 80}]
  routes: [{path: /, PASS}]`))
	require.NoError(t, poll.Until(ctx, "a reload to fail", func(ctx context.Context) error {
		reloads, err := nic.Reloads(ctx)
		if err == nil && reloads.Failed == 0 {
			return errors.New("none has")
		}
		return err
	}))
}
