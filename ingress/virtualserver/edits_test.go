package virtualserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// These tests edit an object in mid-split as `kubectl edit` would, and leave the block on it.

func TestARoutePointedElsewhereLeavesTheBlock(t *testing.T) {
	user := specOf(t, `{path: /docs/, PASS}, {path: /, PASS}`)
	edit := editOf(user, "web", 20)
	live := apply(t, edit, user)
	user = specOf(t, `{path: /docs/, action: {return: {code: 503, body: closed}}}, {path: /, PASS}`)
	live.Routes[0] = user.Routes[0]

	requireSame(t, apply(t, editOf(user, "web", 20), user), apply(t, edit, live))
}

func TestARenamedRouteStaysInTheBlock(t *testing.T) {
	user := parse(t, `{upstreams: [{name: app, service: web-stable, port: 80}, {name: next, service: web-canary, port: 80}], routes: [
		{path: /own, splits: [{weight: 100, action: {pass: app}}, {weight: 0, action: {pass: next}}]},
		{path: /plain, action: {pass: app}},
		{path: /sibling, splits: [{weight: 90, action: {pass: app}}, {weight: 10, action: {pass: next}}]}]}`)
	edit := editOf(user, "web", 60)
	edit.Paths = []string{"/own", "/plain"}
	live := apply(t, edit, user)
	for i, path := range []string{"/own2", "/plain2"} {
		live.Routes[i].Path, user.Routes[i].Path = path, path
	}

	assert.Equal(t, []string{"/own2", "/plain2"}, virtualserver.BlockPaths(object, live, "web"))
	requireSame(t, user, virtualserver.Strip(object, live, "web"))
}

func TestAnAppendedMatchGoesBeforeThoseForSessions(t *testing.T) {
	user := parse(t, `{upstreams: [{name: app, service: web-stable, port: 80, sessionCookie: {enable: true, name: srv}}],
		routes: [{path: /, action: {pass: app}}]}`)
	edit := editOf(user, "web", 20)
	live := apply(t, edit, user)
	guard := specOf(t, `{path: /, matches: [{conditions: [{variable: $request_method, value: DELETE}], action: {return: {code: 403, body: "no"}}}]}`).Routes[0].Matches[0]
	live.Routes[0].Matches = append(live.Routes[0].Matches, guard)

	mended := apply(t, edit, live)
	require.False(t, virtualserver.Equivalent(live, mended))
	assert.Equal(t, guard, mended.Routes[0].Matches[0])
}

func TestADeletedRouteIsNotMistakenForASiblingWithItsWeights(t *testing.T) {
	user := parse(t, `{upstreams: [{name: app, service: web-stable, port: 80}, {name: next, service: web-canary, port: 80}], routes: [
		{path: /a, action: {pass: app}}, {path: /b, action: {pass: app}},
		{path: /preview, splits: [{weight: 0, action: {pass: app}}, {weight: 100, action: {pass: next}}]}]}`)
	edit := editOf(user, "web", 100)
	edit.Paths = []string{"/a", "/b"}
	live := apply(t, edit, user)
	live.Routes, user.Routes = live.Routes[1:], user.Routes[1:]

	requireSame(t, user, virtualserver.Strip(object, live, "web"))
}

func TestAShareGoesBackToStableWhereverItStands(t *testing.T) {
	user := specOf(t, `{path: /, splits: [{weight: 50, PASS}, {weight: 50, OTHER}]}`)
	for _, order := range [][3]int{{0, 1, 2}, {1, 0, 2}, {0, 2, 1}} {
		live := apply(t, editOf(user, "web", 20), user)
		shares := live.Routes[0].Splits // stable, the block's, other
		live.Routes[0].Splits = []virtualserver.Share{shares[order[0]], shares[order[1]], shares[order[2]]}

		requireSame(t, user, virtualserver.Strip(object, live, "web"))
	}
}

func TestARestoredObjectGetsAnotherStamp(t *testing.T) {
	first := virtualserver.NextStamp(1, nil)
	assert.NotEqual(t, first, virtualserver.NextStamp(1, &virtualserver.Block{Stamp: first}))
}

func TestAnActionPatchedInBesideTheSplitsIsKept(t *testing.T) {
	user := specOf(t, `{path: /, PASS}`)
	edit := editOf(user, "web", 20)
	live := apply(t, edit, user)
	require.False(t, virtualserver.Torn(object, live, "web"))
	user = specOf(t, `{path: /, action: {proxy: {upstream: app, requestHeaders: {pass: false}}}}`)
	live.Routes[0].Action = user.Routes[0].Action

	assert.True(t, virtualserver.Torn(object, live, "web"))
	assert.True(t, virtualserver.AboutTorn("spec.routes[0]: Invalid value: \"\": must specify exactly one of `action`, `splits`, `route` or `routeSelector`"))
	requireSame(t, apply(t, edit, user), apply(t, edit, live))
	requireSame(t, user, virtualserver.Strip(object, live, "web"))
}
