package scenario

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nic-rollouts/nic-rollouts/ingress"
	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
)

// GetRoute returns the live object that holds the shop's route.
func (s *Shop) GetRoute(ctx context.Context) (*unstructured.Unstructured, error) {
	return s.Routes().Get(ctx, s.Name, metav1.GetOptions{})
}

// Companions returns those of the shop's Rollout.
func (s *Shop) Companions(ctx context.Context) ([]unstructured.Unstructured, error) {
	list, err := s.Servers().List(ctx, metav1.ListOptions{LabelSelector: ingress.CompanionLabel})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(companion unstructured.Unstructured) bool {
		return companion.GetAnnotations()["nic-rollouts/rollout"] != s.Name
	}), nil
}

// WaitRestored waits until the route is as Create made it and no companion is left.
func (s *Shop) WaitRestored(ctx context.Context) error {
	return poll.Until(ctx, fmt.Sprintf("the %s of %s to be restored", s.Kind, s), func(ctx context.Context) error {
		live, err := s.GetRoute(ctx)
		if err != nil {
			return err
		}
		if err := SameContent(s.written, live); err != nil {
			return err
		}
		companions, err := s.Companions(ctx)
		if len(companions) > 0 {
			return fmt.Errorf("the companion %s is still there", companions[0].GetName())
		}
		return err
	})
}

// SameContent says how two objects differ in spec, labels or annotations.
func SameContent(want, got *unstructured.Unstructured) error {
	if !maps.Equal(want.GetAnnotations(), got.GetAnnotations()) || !maps.Equal(want.GetLabels(), got.GetLabels()) {
		return fmt.Errorf("the metadata is %q %q, not %q %q", got.GetLabels(), got.GetAnnotations(), want.GetLabels(), want.GetAnnotations())
	}
	if !reflect.DeepEqual(want.Object["spec"], got.Object["spec"]) {
		return fmt.Errorf("the spec is %v, not %v", got.Object["spec"], want.Object["spec"])
	}
	return nil
}

// Records returns the records of the shop's journal.
func (s *Shop) Records(ctx context.Context) ([]journal.Record, error) {
	configMap, err := s.Journal(ctx)
	if err != nil {
		return nil, err
	}
	decoded, err := journal.Decode(configMap)
	return decoded.Records, err
}

// WaitOutcome waits until the journal's latest intent has this as its latest outcome.
func (s *Shop) WaitOutcome(ctx context.Context, kind journal.Kind) (state journal.State, err error) {
	err = poll.Until(ctx, fmt.Sprintf("the journal of %s to say %s", s, kind), func(ctx context.Context) error {
		records, err := s.Records(ctx)
		if state = journal.Replay(records); err == nil && (state.Outcome == nil || state.Outcome.Kind != kind) {
			return fmt.Errorf("it ends with %v", records[max(0, len(records)-3):])
		}
		return err
	})
	return state, err
}
