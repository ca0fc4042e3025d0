package moves_test

import (
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

func TestChangingTheRoutesMovesTheSplit(t *testing.T) {
	play(t, anyVariant, func(r *release) {
		r.splitAt(50)
		other := r.shop.NIC.Target("other."+r.shop.Host, "/")
		r.must(r.shop.CopyRoute(r.ctx(), "other", other.Host))
		r.must(other.WaitServing(r.ctx(), "v1"))
		traffic := other.Start(r.ctx(), requestsPerSecond)

		r.configure(sandbox.PluginName, strings.Replace(r.settings(), "shop", "other", 1))
		r.eventually("the other route to split", func() error { return other.Measure(r.ctx(), splitSample).CheckShare("v2", 0.5) })
		r.comesToServe("v1", 100)
		r.eventually("the first route to be restored", func() error { return scenario.SameContent(r.shop.Written(), r.route()) })

		r.promote()
		r.completes("v2")
		r.must(other.WaitServing(r.ctx(), "v2"))
		r.must(traffic.Stop().Err())
	})
}

func (r *release) route() *unstructured.Unstructured {
	r.t.Helper()
	route, err := r.shop.GetRoute(r.ctx())
	r.must(err)
	return route
}

func TestATypingErrorChangesNoTraffic(t *testing.T) {
	t.Parallel()
	for name, typo := range map[string]struct{ plugin, right, wrong, event string }{
		"in a key":             {sandbox.PluginName, `":`, `x":`, "InvalidConfiguration"},
		"in the route's name":  {sandbox.PluginName, "shop", "shoop", "RouteNotFound"},
		"in the plugin's name": {plugin: "nic-rollouts/routr"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, anyVariant, func(r *release) {
				r.splitAt(25, 75)
				split := r.route()
				r.configure(typo.plugin, strings.Replace(r.settings(), typo.right, typo.wrong, 1))
				if typo.event != "" {
					r.reports(typo.event)
				} else {
					r.argoLogs(typo.plugin) // The plugin is not called.
				}
				r.forAWhile(func() { r.must(scenario.SameContent(split, r.route())) })
				r.serves("v2", 25)

				r.configure(sandbox.PluginName, r.settings())
				r.pauses(25)
				r.promote()
				r.pausesAt("v2", 75)
			})
		})
	}
}

func TestATypingErrorDoesNotStopAnAbort(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"in a key":            `{"ingres":"shop"}`,
		"in the route's name": `{"ingress":"shoop"}`,
	} {
		t.Run(name, func(t *testing.T) {
			play(t, anyVariant, func(r *release) {
				r.splitAt(75)
				r.configure(sandbox.PluginName, settings)
				r.abort()
				r.retreats()
			})
		})
	}
}

func TestWhatIsNotSupportedIsRefusedBeforeTheFirstWeight(t *testing.T) {
	t.Parallel()
	lastStep := func(step v1alpha1.CanaryStep) func(*v1alpha1.CanaryStrategy) {
		return func(canary *v1alpha1.CanaryStrategy) {
			canary.TrafficRouting.ManagedRoutes = []v1alpha1.MangedRoutes{{Name: "testers"}}
			canary.Steps = append(canary.Steps, step)
		}
	}
	for feature, use := range map[string]func(*v1alpha1.CanaryStrategy){
		"setHeaderRoute": lastStep(v1alpha1.CanaryStep{SetHeaderRoute: &v1alpha1.SetHeaderRoute{
			Name: "testers", Match: []v1alpha1.HeaderRoutingMatch{{HeaderName: "X-Tester", HeaderValue: &v1alpha1.StringMatch{Exact: "yes"}}},
		}}),
		"setMirrorRoute": lastStep(v1alpha1.CanaryStep{SetMirrorRoute: &v1alpha1.SetMirrorRoute{
			Name: "testers", Match: []v1alpha1.RouteMatch{{Method: &v1alpha1.StringMatch{Exact: "GET"}}},
		}}),
		"pingPong": func(canary *v1alpha1.CanaryStrategy) {
			// Argo starts with pong as the stable side.
			canary.PingPong = &v1alpha1.PingPongSpec{PingService: canary.CanaryService, PongService: canary.StableService}
			canary.StableService, canary.CanaryService = "", ""
		},
	} {
		t.Run(feature, func(t *testing.T) {
			play(t, anyVariant, func(r *release) {
				r.deploy(app.Steps(50)...)
				r.edit(func(spec *v1alpha1.RolloutSpec) { use(spec.Strategy.Canary) })
				r.setImage("v2")
				r.reports("Unsupported: Rollout", feature, "is not supported by nic-rollouts/router")
				r.argoLogs(feature)
				r.forAWhile(func() { r.runs("v2", 0) })
				r.serves("v1", 100)
				r.neverSplit()
				r.must(scenario.SameContent(r.shop.Written(), r.route()))
			})
		})
	}
}
