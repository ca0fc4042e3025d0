package moves_test

import (
	"context"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

func TestDeletingTheRolloutLeavesNothingBehind(t *testing.T) {
	play(t, anyVariant, func(r *release) {
		r.splitAt(50)
		r.must(r.stopLoad().Err()) // Its pods go with it.
		r.deleteRollout(metav1.DeletePropagationBackground)
		r.isRestored()
		r.eventually("the journal to go", func() error { return gone(r.shop.Journal(r.ctx())) })
	})
}

func TestOrphanedPodsServeOnAndANewRolloutAdoptsThem(t *testing.T) {
	play(t, anyVariant, func(r *release) {
		r.splitAt(50)
		r.deleteRollout(metav1.DeletePropagationOrphan)
		r.isRestored()

		r.recreateRollout()
		r.completes("v1")
		r.setImage("v3")
		r.pausesAt("v3", 50)
	})
}

func TestARecreatedRolloutInheritsNoSplit(t *testing.T) {
	play(t, anyVariant, func(r *release) {
		r.splitAt(50)
		r.mayLoseRequests(func() {
			r.deleteRollout(metav1.DeletePropagationBackground)
			r.recreateRollout()
			r.completes("v1")
		})
		r.neverSplit()
		r.setImage("v2")
		r.pausesAt("v2", 50)
	})
}

// Stopping the controller strikes every Rollout, so this test runs alone and plays its variants side by side.
func TestARolloutDeletedWhileTheControllerIsDown(t *testing.T) {
	variants := servable(anyVariant)
	if !scenario.Full {
		variants = []variant{variants[0], variants[len(variants)-1]}
	}
	var deleted, recreated []*release
	for i, v := range variants {
		if scenario.Full || i == 0 {
			deleted = append(deleted, newRelease(t, v))
		}
		if scenario.Full || i == 1 {
			recreated = append(recreated, newRelease(t, v))
		}
	}
	for _, r := range append(deleted, recreated...) {
		r.splitAt(50)
	}

	start := stopControllers(t)
	for _, r := range deleted {
		r.must(r.stopLoad().Err())
		r.deleteRollout(metav1.DeletePropagationBackground)
	}
	for _, r := range recreated {
		r.deleteRollout(metav1.DeletePropagationOrphan)
		r.recreateRollout()
	}
	start()

	for _, r := range deleted {
		r.isRestored()
	}
	for _, r := range recreated {
		r.completes("v1")
	}
}

func stopControllers(t *testing.T) (start func()) {
	t.Helper()
	start = func() {
		for _, controller := range sb.Controllers() {
			assert.NoError(t, controller.Start(context.Background()))
		}
	}
	t.Cleanup(start)
	for _, controller := range sb.Controllers() {
		require.NoError(t, controller.Terminate(t.Context()))
	}
	return start
}

func TestRemovingThePluginRestoresTheRoute(t *testing.T) {
	play(t, anyVariant, func(r *release) {
		r.splitAt(50)
		r.edit(func(spec *v1alpha1.RolloutSpec) {
			// Argo accepts the settings that go here only with a traffic router.
			old := spec.Strategy.Canary
			spec.Strategy.Canary = &v1alpha1.CanaryStrategy{StableService: old.StableService, CanaryService: old.CanaryService, Steps: old.Steps}
		})
		r.isRestored()
		r.serves("v1", 100)

		r.edit(func(spec *v1alpha1.RolloutSpec) { spec.Strategy.Canary = r.strategy })
		r.returnsTo(50)
	})
}
