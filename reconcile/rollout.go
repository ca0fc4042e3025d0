package reconcile

import (
	"maps"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/observability"
	"github.com/nic-rollouts/nic-rollouts/observability/mirror"
	"github.com/nic-rollouts/nic-rollouts/plugin/config"
)

// rollout is what the controller keeps of a Rollout that uses the plugin.
type rollout struct {
	observability.Rollout
	created time.Time
	// grant is nil while the Rollout's settings cannot be read.
	grant   *grant
	aborted bool
	paused  bool
	idle    bool
	// counting is set during a full promotion whose weights Argo makes from counts of pods.
	counting bool
}

// grant is what a Rollout allows its journal to ask for. Anyone who may write a
// ConfigMap can write a journal, and gains nothing by it.
type grant struct {
	routes         []journal.Route
	stable, canary string
	experiments    bool
}

// DecodeRollout reads a Rollout but for its pod template, which is most of it.
func DecodeRollout(object *unstructured.Unstructured) (*v1alpha1.Rollout, error) {
	content := maps.Clone(object.Object)
	if spec, ok := content["spec"].(map[string]any); ok {
		spec = maps.Clone(spec)
		delete(spec, "template")
		content["spec"] = spec
	}
	decoded := &v1alpha1.Rollout{}
	return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(content, decoded)
}

// rolloutOf returns nil only for a Rollout that clearly does not use the plugin,
// since a typing error must not end a split.
func rolloutOf(object *unstructured.Unstructured) *rollout {
	kept := &rollout{
		Rollout: observability.Rollout{NamespacedName: mirror.KeyOf(object), UID: object.GetUID()},
		created: object.GetCreationTimestamp().Time,
	}
	decoded, err := DecodeRollout(object)
	if err != nil {
		return kept
	}
	if !config.Uses(decoded) && !config.Misspelt(decoded) {
		return nil
	}
	kept.aborted, kept.idle = decoded.Status.Abort, decoded.Spec.Replicas != nil && *decoded.Spec.Replicas == 0
	kept.paused = decoded.Spec.Paused
	if routes, err := config.Routes(decoded); err == nil {
		canary := decoded.Spec.Strategy.Canary
		kept.counting = canary.DynamicStableScale && decoded.Status.PromoteFull && !decoded.Status.Abort
		kept.grant = &grant{routes, canary.StableService, canary.CanaryService,
			slices.ContainsFunc(canary.Steps, func(step v1alpha1.CanaryStep) bool { return step.Experiment != nil })}
	}
	return kept
}

func (g *grant) covers(intent *journal.Intent) bool {
	return g != nil && g.stable == intent.Stable.Service && g.canary == intent.Canary.Service &&
		(g.experiments || len(intent.Extra) == 0) && slices.Equal(g.routes, intent.Routes)
}

// SplitOf returns the split that an intent asks for.
func SplitOf(rollout types.NamespacedName, created time.Time, intent *journal.Intent) *split.Split {
	wanted := &split.Split{
		Rollout: rollout,
		Since:   created,
		Weights: weightsOf(intent),
		Release: intent.Canary.Hash + "/" + intent.Revision,
		Settled: intent.Canary.Hash == intent.Stable.Hash,
		Retreat: intent.Reason == journal.ReasonAbort || intent.Reason == journal.ReasonRollback,
	}
	wanted.Counted = wanted.Retreat || intent.Reason == journal.ReasonPromote
	for _, route := range intent.Routes {
		wanted.Routes = append(wanted.Routes, split.Route{Kind: route.Kind, Name: route.Name, Selector: split.Selector{Host: route.Host, Path: route.Path}})
	}
	return wanted
}

func weightsOf(intent *journal.Intent) split.Weights {
	weights := split.Weights{Stable: intent.Stable.Service, Total: intent.Total}
	for _, destination := range intent.Further() {
		weights.Destinations = append(weights.Destinations, split.Destination{Service: destination.Service, Weight: destination.Weight})
	}
	return weights
}
