package reconcile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// The status comes before the abort's own intent. Rounding then would give the aborted version a step that was refused.
func TestOnlyAFullPromotionRoundsARefusedStep(t *testing.T) {
	for status, rounds := range map[string]bool{"promoteFull: true": true, "abort: true": false, "promoteFull: true, abort: true": false, "": false} {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, status: {`+status+`}, spec: {strategy: {canary: {
			dynamicStableScale: true, stableService: a, canaryService: b, trafficRouting: {plugins: {nic-rollouts/router: {virtualServer: web}}}}}}}`), object))
		assert.Equal(t, rounds, rolloutOf(object).counting, status)
	}
}
