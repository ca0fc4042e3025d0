package moves_test

import (
	"context"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/kubelet"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/load"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

const (
	pods              = 4
	requestsPerSecond = 20
)

// release is one application in a script. Its methods end the test if they fail.
type release struct {
	variant
	t    *testing.T
	shop *scenario.Shop
	// strategy is that of the Rollout that is yet to be created.
	strategy *v1alpha1.CanaryStrategy
	// traffic is nil while no load runs.
	traffic *load.Load
}

func newRelease(t *testing.T, v variant) *release {
	t.Helper()
	if v.kind != scenario.Ingress {
		sb.NeedCRDs(t)
	}
	// The namespace stays: deleting one costs the API server more than a whole script.
	namespace, err := sb.NewNamespace(t.Context(), "moves")
	require.NoError(t, err)
	shop := scenario.NewShop(sb, nics[v.kind.Server()], v.kind, namespace, "shop")
	spec := &shop.Rollout.Spec
	spec.Replicas = new(int32(pods))
	// As with a preStop sleep. Any pod needs one to outlast NIC's reload, with or without a split.
	spec.Template.Annotations[kubelet.GraceAnnotation] = "20s"
	r := &release{variant: v, t: t, shop: shop, strategy: spec.Strategy.Canary}
	if r.strategy.DynamicStableScale = v.dynamic; !v.dynamic {
		r.strategy.ScaleDownDelaySeconds, r.strategy.AbortScaleDownDelaySeconds = new(int32(1)), new(int32(1))
	}
	t.Cleanup(r.finish)
	return r
}

// finish judges the load, shows the journal of a script that failed, and leaves Argo and NIC nothing to work on.
func (r *release) finish() {
	ctx := context.Background()
	if r.traffic != nil {
		assert.NoError(r.t, r.stopLoad().Err(), "no request may fail")
	}
	if r.t.Failed() {
		records, err := r.shop.Records(ctx)
		r.t.Log("the journal of", r.shop, err)
		for _, record := range records {
			r.t.Log(record)
		}
	}
	var all metav1.ListOptions
	assert.NoError(r.t, r.shop.Servers().DeleteCollection(ctx, metav1.DeleteOptions{}, all))
	assert.NoError(r.t, sb.Rollouts.ArgoprojV1alpha1().Rollouts(r.shop.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, all))
}

func (r *release) startLoad() { r.traffic = r.shop.Target().Start(r.ctx(), requestsPerSecond) }

func (r *release) stopLoad() load.Results {
	results := r.traffic.Stop()
	r.traffic = nil
	return results
}

// mayLoseRequests excuses the requests that are sent while moves runs.
func (r *release) mayLoseRequests(moves func()) {
	r.t.Helper()
	r.must(r.stopLoad().Err())
	moves()
	r.startLoad()
}

func (r *release) ctx() context.Context { return r.t.Context() }

func (r *release) must(err error) {
	r.t.Helper()
	require.NoError(r.t, err)
}

func (r *release) eventually(what string, check func() error) {
	r.t.Helper()
	r.must(poll.Until(r.ctx(), what, func(context.Context) error { return check() }))
}

// forAWhile checks again and again, for longer than Argo takes to start or remove pods.
func (r *release) forAWhile(check func()) {
	r.t.Helper()
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
		time.Sleep(250 * time.Millisecond)
		check()
	}
}

func (r *release) rollout() *v1alpha1.Rollout {
	r.t.Helper()
	rollout, err := r.shop.Get(r.ctx())
	r.must(err)
	return rollout
}
