package shapes_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

const mergeable = "mergeable Ingresses"

func TestSharing(t *testing.T) {
	t.Parallel()
	runShapes(t, map[string]shape{
		"several Ingresses and a preview host": {always: true, Shape: differential.Shape{
			Manifests: ingress{paths: []path{to(stable, "/"), to(canary, "/").on("preview.<host>")}}.String() +
				ingress{name: "second", paths: []path{to(stable, "/").on("second.<host>")}}.String() +
				ingress{name: "unnamed", paths: []path{to(stable, "/").on("unnamed.<host>")}}.String(),
			Plugin:   `{"ingresses":[{"name":"shop"},{"name":"second"}]}`,
			Split:    routes{{}, {Host: "second.<host>"}},
			Siblings: routes{{Host: "unnamed.<host>"}},
			At: func(t *testing.T, s *stage, weight int32) {
				if weight != differential.None {
					require.NoError(t, s.Aim(route{Host: "preview.<host>"}).Measure(t.Context(), 30).CheckShare(differential.Canary, 1))
				}
			},
		}},
		"a minion whose master is elsewhere": {always: true, needs: mergeable, Shape: differential.Shape{
			Manifests: ingress{
				name: "master", namespace: "<ns2>", tls: ownHost, paths: hostOnly,
				annotations: master.with("hsts", "true", "basic-auth-secret", "htpasswd", "location-snippets", headerInIf, "keepalive", "8", "lb-method", "round_robin"),
			}.String() +
				ingress{annotations: minion.with("add-header", "X-Minion:1"), paths: []path{to(stable, "/shop")}}.String() +
				ingress{name: "neighbour", namespace: "<ns2>", annotations: minion, paths: []path{to(other, "/"), to(other, "/shop/assets")}}.String() +
				ingress{name: "sibling", annotations: minion, paths: []path{to(stable, "/shop/admin")}}.String(),
			Split: routes{{TLS: true, Path: "/shop", Header: differential.Credentials()}},
			Siblings: routes{
				{TLS: true, Path: "/shop/assets", Header: differential.Credentials()}, {TLS: true, Path: "/shop/admin", Header: differential.Credentials()},
			},
			At: requireSameUpstreams("<ns2>", "master"),
		}},
		"a master with path-regex and a Policy": {needs: policies, Shape: differential.Shape{
			Manifests: corsPolicy + ingress{name: "master", annotations: master.with("path-regex", "case_sensitive", "policies", "cors"), paths: hostOnly}.String() +
				plain(minion.with("rewrite-target", "/new")) +
				ingress{name: "neighbour", annotations: minion, paths: []path{to(other, "/assets")}}.String(),
			Split: routes{{}}, Siblings: routes{{Path: "/assets"}},
		}},
		"minions with rewrites of either kind": {needs: mergeable, Shape: differential.Shape{
			Manifests: ingress{name: "master", annotations: master, paths: hostOnly}.String() +
				ingress{annotations: captures.with("mergeable-ingress-type", "minion"), paths: []path{to(stable, "/api(/|$)(.*)")}}.String() +
				ingress{name: "web", annotations: minion.with("rewrites", "serviceName=shop-stable rewrite=/app/"), paths: everything}.String(),
			Plugin: `{"ingresses":[{"name":"shop"},{"name":"web"}]}`,
			Split:  routes{{Path: "/api"}, {}},
		}},
	})
}

// applyOlder creates objects that NIC takes for older than any that follow. It goes by whole seconds.
func applyOlder(t *testing.T, s *stage, manifests string) {
	t.Helper()
	s.Apply(t, manifests)
	time.Sleep(time.Second)
}

var (
	strictMaster = master.with("location-snippets", denying("/admin"))
	deniedAdmin  = route{Path: "/admin", Exact: true, Status: http.StatusForbidden}
)

func TestMastersThatNICIgnoresChangeNothing(t *testing.T) {
	t.Parallel()
	shape{needs: mergeable}.admit(t)
	nic := ownNIC(t, "narrow", nil)
	s := begin(t, nic, differential.Shape{
		Prepare: func(t *testing.T, s *stage) {
			_, err := nic.Replicas()[0].RestartWith(t.Context(), func(args []string) []string { return append(args, s.Expand("-watch-namespace=<ns>,<ns2>")) })
			require.NoError(t, err)
			applyOlder(t, s, ingress{name: "unwatched", namespace: sb.Namespace(t), annotations: master, paths: hostOnly}.String()+
				ingress{name: "with-a-path", annotations: master, paths: everything}.String())
			applyOlder(t, s, ingress{name: "master", annotations: strictMaster, paths: hostOnly}.String())
		},
		Manifests: plain(minion) + ingress{name: "younger", namespace: "<ns2>", annotations: master.with("location-snippets", denying("/")), paths: hostOnly}.String(),
		Split:     routes{{}, deniedAdmin},
	})
	s.Check(t, differential.Middle)
}

// NIC passes over a master with an invalid annotation, which the controller cannot tell.
func TestTwoMastersAreRefusedUntilTheRejectedOneGoes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		rejected, heeded annotations
		admin            route
	}{
		"the heeded one has a rule":   {master, strictMaster, deniedAdmin},
		"the rejected one has a rule": {strictMaster, master, route{Path: "/admin", Exact: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			s := differential.Deploy(t, sb, shape{needs: mergeable}.admit(t), differential.Shape{
				Prepare: func(t *testing.T, s *stage) {
					applyOlder(t, s, ingress{name: "rejected", annotations: test.rejected.with("hsts", "perhaps"), paths: hostOnly}.String())
				},
				Manifests: ingress{name: "heeded", annotations: test.heeded, paths: hostOnly}.String() + plain(minion),
				Split:     routes{{}, test.admin},
			})
			s.Record(t)
			require.NoError(t, s.SetImage(ctx, differential.Canary))
			_, err := s.WaitEvent(ctx, "Delete the one that NIC has rejected")
			require.NoError(t, err)
			require.NoError(t, s.CheckUntouched(ctx))

			require.NoError(t, sb.Kube.NetworkingV1().Ingresses(s.Namespace).Delete(ctx, "rejected", metav1.DeleteOptions{}))
			require.NoError(t, s.WaitStep(ctx, 1))
			s.Check(t, differential.Middle)
		})
	}
}

func TestAStrangersMasterCountsIfNICGivesItAnAddress(t *testing.T) {
	t.Parallel()
	shape{needs: mergeable}.admit(t)
	ctx, nic := t.Context(), ownNIC(t, "reporting", map[string]string{"external-status-address": "192.0.2.1"})
	_, err := nic.Replicas()[0].RestartWith(ctx, func(args []string) []string {
		return append(args, "-report-ingress-status", "-enable-leader-election=false")
	})
	require.NoError(t, err)
	s := differential.Deploy(t, sb, nic, differential.Shape{
		Prepare: func(t *testing.T, s *stage) {
			applyOlder(t, s, ingress{name: "rejected", annotations: master.with("hsts", "perhaps"), paths: hostOnly}.String())
		},
		Manifests: ingress{name: "heeded", namespace: "<ns2>", annotations: strictMaster, paths: hostOnly}.String() + plain(minion),
		Split:     routes{{}, deniedAdmin},
	})
	s.Record(t)
	require.NoError(t, s.SetImage(ctx, differential.Canary))
	_, err = s.WaitEvent(ctx, "Delete the one that NIC has rejected")
	require.NoError(t, err)
	require.NoError(t, s.CheckUntouched(ctx))
}

// The second Rollout's route also authorises the first one's requests, so both blocks run for each.
func TestSeveralRolloutsShareAnIngress(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	var auth *app.App
	s := begin(t, sb.NIC, differential.Shape{
		Prepare: func(t *testing.T, s *stage) {
			auth = app.New(sb, s.Namespace, "auth", app.Steps(70)...)
			auth.Ingress, auth.Host, auth.Path = nil, s.Host, "/auth"
			auth.Route(`{"ingress":"shop"}`)
			require.NoError(t, auth.Create(t.Context()))
		},
		Manifests: ingress{
			annotations: annotations{"location-snippets": "auth_request /auth;" + noBody + headerInIf},
			paths:       []path{to(stable, "/"), to("auth-stable", "/auth")},
		}.String(),
		Split: routes{{}},
	})
	require.NoError(t, auth.WaitHealthy(ctx))
	require.NoError(t, auth.SetImage(ctx, "auth2"))
	require.NoError(t, auth.WaitStep(ctx, 1))
	requireAuthShare := func() { require.NoError(t, auth.Target().Measure(ctx, 200).CheckShare("auth2", 0.7)) }
	s.Check(t, differential.Middle)
	requireAuthShare()

	require.NoError(t, s.Abort(ctx))
	require.NoError(t, s.WaitAborted(ctx))
	s.Check(t, differential.None)
	requireAuthShare()

	require.NoError(t, auth.Abort(ctx))
	require.NoError(t, s.WaitRestored(ctx))
	require.NoError(t, s.CheckAccepted(ctx))
}

func TestAWeightIsVerifiedOnlyWhenEveryInstallationServesIt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	const first, next = 20, 80
	internal := ownNIC(t, "internal", nil)
	s := begin(t, sb.NIC, differential.Shape{
		Prepare:   func(_ *testing.T, s *stage) { s.Rollout.Spec.Strategy.Canary.Steps = app.Steps(first, next) },
		Manifests: plain(nil) + ingress{name: "internal", class: internal.Class, paths: everything}.String(),
		Plugin:    `{"ingresses":[{"name":"shop"},{"name":"internal"}]}`,
		Split:     routes{{}, {NIC: internal}},
	})
	s.Check(t, first)

	slow := internal.Replicas()[0]
	require.NoError(t, slow.Freeze())
	require.NoError(t, s.Promote(ctx))
	require.NoError(t, poll.Until(ctx, "the first installation to serve the next weight", func(ctx context.Context) error {
		return s.Aim(route{}).Measure(ctx, 200).CheckShare(differential.Canary, next/100.0)
	}))
	require.NoError(t, s.Wait(ctx, "show the next weight", func(r *v1alpha1.Rollout) bool { return r.Status.Canary.Weights.Canary.Weight == next }))
	require.NoError(t, s.Aim(route{NIC: internal}).Measure(ctx, 200).CheckShare(differential.Canary, first/100.0))
	rollout, err := s.Get(ctx)
	require.NoError(t, err)
	assert.False(t, app.Verified(rollout, next))

	require.NoError(t, slow.Thaw())
	require.NoError(t, s.WaitStep(ctx, 3))
	s.Check(t, next)
}
