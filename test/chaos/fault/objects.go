package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

var persistently = wait.Backoff{Steps: 100, Duration: 10 * time.Millisecond, Jitter: 1}

func missedIfGone(err error) error {
	if apierrors.IsNotFound(err) {
		return ErrMissed
	}
	return err
}

// UpdateRoute edits the shop's live route object, unless edit returns an error.
func UpdateRoute(ctx context.Context, shop *scenario.Shop, edit func(*unstructured.Unstructured) error) error {
	return retry.RetryOnConflict(persistently, func() error {
		route, err := shop.GetRoute(ctx)
		if err != nil {
			return err
		}
		if err := edit(route); err != nil {
			return err
		}
		_, err = shop.Routes().Update(ctx, route, metav1.UpdateOptions{})
		return err
	})
}

// saved is an object in a backup.
type saved struct {
	client dynamic.ResourceInterface
	object *unstructured.Unstructured
}

// RestoreFromBackup saves the shop's Rollout, journal, companions and route, deletes them, and creates
// them again with new UIDs and no owners. The pods stay. Argo is down meanwhile, as it must be: it would
// take a Rollout that has no status yet for a first deployment.
func RestoreFromBackup(ctx context.Context, sb *sandbox.Sandbox, shop *scenario.Shop) (err error) {
	argo, err := sb.Argo(ctx)
	if err != nil {
		return err
	}
	if err := argo.Stop(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, argo.Start(ctx)) }()
	backup, err := backUp(ctx, sb, shop)
	if err != nil {
		return err
	}
	for _, item := range backup {
		if err := item.remove(ctx); err != nil {
			return err
		}
	}
	for _, item := range backup {
		if err := item.create(ctx); err != nil {
			return err
		}
	}
	return nil
}

func backUp(ctx context.Context, sb *sandbox.Sandbox, shop *scenario.Shop) ([]saved, error) {
	rollouts := sb.Dynamic.Resource(v1alpha1.RolloutGVR).Namespace(shop.Namespace)
	configMaps := sb.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(shop.Namespace)
	route, routeErr := shop.GetRoute(ctx)
	companions, companionsErr := shop.Companions(ctx)
	records, journalErr := configMaps.Get(ctx, journal.Name(shop.Name), metav1.GetOptions{})
	rollout, rolloutErr := rollouts.Get(ctx, shop.Name, metav1.GetOptions{})
	backup := []saved{{configMaps, records}, {rollouts, rollout}, {shop.Routes(), route}}
	for _, companion := range companions {
		backup = append(backup, saved{shop.Servers(), &companion})
	}
	return backup, errors.Join(routeErr, companionsErr, missedIfGone(journalErr), rolloutErr)
}

func (s saved) remove(ctx context.Context) error {
	options := metav1.DeleteOptions{}
	if s.object.GetKind() == "Rollout" {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	return poll.Until(ctx, fmt.Sprintf("%s %s to go", s.object.GetKind(), s.object.GetName()), func(ctx context.Context) error {
		err := s.client.Delete(ctx, s.object.GetName(), options)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, errors.New("it is still there"))
	})
}

func (s saved) create(ctx context.Context) error {
	object := s.object.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	created, err := s.client.Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil // The controller has made a companion first, and a restore skips what exists.
	}
	if err != nil || object.GetKind() != "Rollout" {
		return err
	}
	created.Object["status"] = object.Object["status"]
	_, err = s.client.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}
