package virtualserver_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/backend"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/load"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

// upload sends 2 MiB, which is above the default limit.
func upload(target load.Target) load.Target {
	target.Method, target.Body = http.MethodPost, make([]byte, 2<<20)
	target.Header = http.Header{"Expect": {"100-continue"}} // A refusal then comes before the body.
	target.Transport = &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: poll.Timeout}
	return target
}

func waitStatus(t *testing.T, target load.Target, status int) {
	t.Helper()
	require.NoError(t, poll.Until(t.Context(), fmt.Sprint(target.Path, " to answer ", status), func(ctx context.Context) error {
		answer, err := target.Do(ctx)
		if err == nil && answer.Status != status {
			return fmt.Errorf("it answers %d", answer.Status)
		}
		return err
	}))
}

func TestRewritesAndLargeBodiesWorkOnceNICIsSetAsTheRefusalSays(t *testing.T) {
	ctx := begin(t)
	nic := install(t, sandbox.NICOptions{Class: "tuned", NoSnippets: true})
	s := differential.Deploy(t, sb, nic, shape{
		Plugin: plugin,
		Manifests: `---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: cors}, spec: {cors: {allowOrigin: ["https://example.org"], allowMethods: [GET, PUT]}}}
` + server(`
  upstreams:
  - {name: app, service: shop-stable, port: 80}
  - {name: roomy, service: shop-stable, port: 80, client-max-body-size: 3m}
  routes:
  - {path: /api/, action: {proxy: {upstream: app, rewritePath: /v1/}}, policies: [{name: cors}]}
  - {path: '~ ^/shop/(\w+)/?(.*)', action: {proxy: {upstream: app, rewritePath: /$2/of/$1}}}
  - {path: '~ ^(?!/internal_location_).*?/uploads', action: {pass: roomy}}`),
		Split: routes{{Path: "/api/", Exact: true}, {Path: "/api/a%20b%2F%E2%82%AC%25%3F/../c//d", Exact: true}, {Path: "/shop/a"}, {Path: "/uploads", Exact: true}},
		At: func(t *testing.T, s *stage, weight int32) {
			t.Helper()
			// The two differences that remain on a prefix path, as the manual has them.
			newline, bar := http.StatusInternalServerError, "/v1/a%7Cb"
			if weight == differential.None {
				newline, bar = http.StatusOK, "/v1/a|b"
			}
			assert.Equal(t, newline, ask(t, s.Aim(route{Path: "/api/a%0Ab"})).Status)
			assert.Equal(t, bar, received(t, s.Aim(route{Path: "/api/a|b"})).URI)
			assert.EqualValues(t, 2<<20, received(t, upload(s.Aim(route{Path: "/uploads"}))).BodyLength)
			assert.Equal(t, http.StatusRequestEntityTooLarge, ask(t, upload(s.Aim(route{Path: "/api/"}))).Status)
			assertRedirect(t, s, route{Path: "/api"}, http.StatusMovedPermanently, "/api/")
		},
	})
	s.Record(t)
	require.NoError(t, s.SetImage(ctx, differential.Canary))

	var snippets string
	for _, remedy := range []string{"set $request_uri_no_args $uri;", "client_max_body_size 3m;"} {
		_, err := s.WaitEvent(ctx, fmt.Sprintf("%q", remedy))
		require.NoError(t, err)
		require.NoError(t, s.CheckUntouched(ctx))
		snippets += remedy + "\n"
		require.NoError(t, nic.Configure(ctx, map[string]string{"server-snippets": snippets}))
	}
	s.Release(t)
}

// signIn is a Policy that denies every request.
const signIn = `---
apiVersion: k8s.nginx.org/v1
kind: Policy
metadata: {name: sso}
spec: {externalAuth: {authURI: ` + backend.DeniedPath + `, authServiceName: other, authServicePorts: [80], authSigninURI: /signin}}
`

func TestARouteThatServesTheSignInPageIsHeldUntilThatHasItsOwn(t *testing.T) {
	ctx := begin(t)
	manifest := server(`
  upstreams: [{name: app, service: shop-stable, port: 80}]
  routes: [{path: /, action: {pass: app}}, {path: /admin, action: {pass: app}, policies: [{name: sso}]}]`)
	s := differential.Deploy(t, sb, sb.NIC, shape{Plugin: plugin, Manifests: signIn + manifest})
	secret := s.Aim(route{Path: "/admin/secret"})
	requireDenied := func() {
		t.Helper()
		waitStatus(t, secret, http.StatusUnauthorized)
		require.Contains(t, string(ask(t, secret).Body), `"uri":"/signin"`)
	}
	require.NoError(t, s.SetImage(ctx, differential.Canary))
	_, err := s.WaitEvent(ctx, `serves the sign-in URI "/signin"`)
	require.NoError(t, err)
	requireDenied()

	s.Apply(t, strings.Replace(signIn, "/signin", "/signin, authSigninRedirectBasePath: /signin", 1))
	require.NoError(t, s.WaitStep(ctx, 1))
	requireDenied()

	t.Log("the same Policy in mid-split takes the block off")
	s.Apply(t, signIn)
	require.NoError(t, poll.Until(ctx, "the block to go", func(context.Context) error {
		if liveSpec(t, s.Namespace).Routes[0].Action == nil {
			return errors.New("the route has splits")
		}
		return nil
	}))
}

func TestAWeightThatArgoHasCountedIsRoundedAloud(t *testing.T) {
	ctx := begin(t)
	shop := newShop(t, 200, 333)
	shop.Rollout.Spec.Replicas = new(int32(3))
	strategy := shop.Rollout.Spec.Strategy.Canary
	strategy.DynamicStableScale, strategy.TrafficRouting.MaxTrafficWeight = true, new(int32(1000))
	toFirstPause(t, shop)

	require.NoError(t, shop.Promote(ctx))
	_, err := shop.WaitOutcome(ctx, journal.Rejected)
	require.NoError(t, err)

	require.NoError(t, shop.PromoteFull(ctx)) // With one pod of three Argo asks for 333 again, and then for 666.
	require.NoError(t, shop.WaitHealthy(ctx))
	_, err = shop.WaitEvent(ctx, "WeightRounded")
	require.NoError(t, err)
	records, err := shop.Records(ctx)
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(records, func(r journal.Record) bool { return r.Kind == journal.Verified && r.Outcome.Reason == "WeightRounded" }))
	require.NoError(t, shop.WaitRestored(ctx))
}

func TestAWeightThatIsNoWholePercentIsRefused(t *testing.T) {
	ctx := begin(t)
	shop := newShop(t, 200, 205)
	shop.Rollout.Spec.Strategy.Canary.TrafficRouting.MaxTrafficWeight = new(int32(1000))
	toFirstPause(t, shop)

	require.NoError(t, shop.Promote(ctx))
	_, err := shop.WaitEvent(ctx, "a weight of 205 in 1000 comes to 20.5 percent")
	require.NoError(t, err)
	require.NoError(t, shop.Wait(ctx, "stay at its step", func(r *v1alpha1.Rollout) bool {
		return *r.Status.CurrentStepIndex == 2 && !app.Verified(r, 205)
	}))
	assert.EqualValues(t, 20, *liveSpec(t, shop.Namespace).Routes[0].Splits[1].Weight)
	requireShare(t, shop.Target(), 20)

	require.NoError(t, shop.Abort(ctx))
	require.NoError(t, shop.WaitRestored(ctx))
}
