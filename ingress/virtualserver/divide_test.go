package virtualserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

func TestARoundedWeightFavoursStableAndSaysSo(t *testing.T) {
	user := specOf(t, `{path: /, splits: [{weight: 90, PASS}, {weight: 10, OTHER}]}`)
	edit := editOf(user, "web", 33)
	_, problem := edit.Apply(user)
	require.NotNil(t, problem)

	edit.Round = true
	live := apply(t, edit, user)
	assert.EqualValues(t, 29, *live.Routes[0].Splits[1].Weight)
	edit.Block = virtualserver.Blocks(object, live)[0]
	assert.True(t, edit.Block.Rounded)
	requireSame(t, user, virtualserver.Strip(object, live, "web"))

	edit.Block.Destinations[0].Weight = 30
	assert.False(t, virtualserver.Blocks(object, apply(t, edit, live))[0].Rounded)
}

func TestTheUsersOwnCanaryGetsACookieForEachRelease(t *testing.T) {
	user := parse(t, `{upstreams: [
		{name: app, service: web-stable, port: 80, sessionCookie: {enable: true, name: srv}},
		{name: next, service: web-canary, port: 81, sessionCookie: {enable: true, name: srv}}],
		routes: [{path: /, splits: [{weight: 100, action: {pass: app}}, {weight: 0, action: {pass: next}}]}]}`)
	cookieAt := func(release string) string {
		edit := editOf(user, "web", 20)
		edit.Block.Release = release
		live := apply(t, edit, user)
		requireSame(t, user, virtualserver.Strip(object, live, "web"))
		canary := live.Upstreams[2]
		assert.EqualValues(t, 81, canary.Port)
		assert.Equal(t, canary.SessionCookie.Name, live.Routes[0].Matches[0].Conditions[0].Cookie)
		return *canary.SessionCookie.Name
	}
	assert.NotEqual(t, cookieAt("first"), cookieAt("second"))
}

func TestEachReleaseHasAnUpstreamOfItsOwn(t *testing.T) {
	user := specOf(t, `{path: /, PASS}`)
	edit := editOf(user, "web", 20)
	first := apply(t, edit, user)
	edit.Block.Release = "next"
	second := apply(t, edit, first)

	assert.Len(t, second.Upstreams, len(first.Upstreams))
	assert.NotEqual(t, first.Routes[0].Splits[1].Action, second.Routes[0].Splits[1].Action, "a cache goes by that name")
}

func TestOnlyARewrittenPrefixUnderCORSGetsAMatchForPreflights(t *testing.T) {
	for routes, matches := range map[string]int{
		`{path: /api, REWRITE, policies: [{name: cors}]}`:    1,
		`{path: ~ ^/api, REWRITE, policies: [{name: cors}]}`: 0,
		`{path: /api, PASS, policies: [{name: cors}]}`:       0,
		`{path: /api, REWRITE}`:                              0,
	} {
		user := specOf(t, routes)
		edit := editOf(user, "web", 20)
		edit.NIC[0].ServerSnippets = "set $request_uri_no_args $uri;"
		live := apply(t, edit, user)
		assert.Len(t, live.Routes[0].Matches, matches, routes)
		requireSame(t, user, virtualserver.Strip(object, live, "web"))
	}
}

func TestASubrouteInheritsCORSOnlyFromARouteThatSelectsIt(t *testing.T) {
	spec := specOf(t, `{path: /api, REWRITE}`)
	edit := editOf(spec, "web", 20)
	edit.NIC[0].ServerSnippets = "set $request_uri_no_args $uri;"
	spec.Routes, spec.Subroutes = nil, spec.Routes
	edit.Parent = specOf(t, `{path: /, routeSelector: {matchLabels: {open: "yes"}}, policies: [{name: cors}]}, {path: /api, route: web}`).Routes
	marked := len(apply(t, edit, spec).Subroutes[0].Matches)

	edit.Labels = labels.Set{"open": "yes"}
	assert.Len(t, apply(t, edit, spec).Subroutes[0].Matches, marked+1)
}
