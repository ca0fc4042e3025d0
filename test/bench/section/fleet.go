package section

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// The two versions. Without Argo they are the pod template hashes too.
const (
	stable = app.FirstVersion
	canary = "v2"
)

// fleet is applications that no Argo runs. Each has its own route, Services and EndpointSlices,
// and all share one pod of each version.
type fleet struct {
	shops []*scenario.Shop
	// rollouts are as Argo would pass them to the plugin, in mid-release. A floor has none.
	rollouts []*v1alpha1.Rollout
}

// newFloor makes routes that no Rollout names, all on the stable version.
func (b *bench) newFloor(ctx context.Context, nic *sandbox.Installation, size int) (*fleet, error) {
	namespace, err := b.NewNamespace(ctx, b.section.Name)
	if err != nil {
		return nil, err
	}
	f := &fleet{}
	for i := range size {
		f.shops = append(f.shops, scenario.NewShop(b.Sandbox, nic, b.kind, namespace, fmt.Sprint("shop", i), app.Steps(100)...))
	}
	for _, version := range []string{stable, canary} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: version, Labels: podsOf(version)}, Spec: *f.shops[0].Rollout.Spec.Template.Spec.DeepCopy()}
		pod.Spec.Containers[0].Image = "shop:" + version
		if _, err := b.Kube.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	return f, together(ctx, size, func(ctx context.Context, i int) error {
		shop := f.shops[i]
		return errors.Join(b.createService(ctx, shop.Stable, podsOf(stable)), b.createService(ctx, shop.Canary, podsOf(canary)), b.createRoute(ctx, shop))
	})
}

// newFleet makes routes as newFloor does, and a Rollout for each.
func (b *bench) newFleet(ctx context.Context, nic *sandbox.Installation, size int) (*fleet, error) {
	f, err := b.newFloor(ctx, nic, size)
	if err != nil {
		return nil, err
	}
	f.rollouts = make([]*v1alpha1.Rollout, size)
	client := b.Rollouts.ArgoprojV1alpha1().Rollouts(f.shops[0].Namespace)
	return f, together(ctx, size, func(ctx context.Context, i int) error {
		created, err := client.Create(ctx, f.shops[i].Rollout, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		created.Status.StableRS, created.Status.CurrentPodHash = stable, canary
		f.rollouts[i], err = client.UpdateStatus(ctx, created, metav1.UpdateOptions{})
		return err
	})
}

// newServed makes a fleet or a floor, and waits until NIC serves it.
func (b *bench) newServed(ctx context.Context, build func(context.Context, *sandbox.Installation, int) (*fleet, error), size int) (*fleet, error) {
	f, err := build(ctx, b.NIC, size)
	if err != nil {
		return nil, err
	}
	return f, b.waitServing(ctx, f.shops...)
}

// atRest returns the Rollouts as they are between releases.
func (f *fleet) atRest() []*v1alpha1.Rollout {
	rollouts := slices.Clone(f.rollouts)
	for i := range rollouts {
		rollouts[i] = rollouts[i].DeepCopy()
		rollouts[i].Status.CurrentPodHash = stable
	}
	return rollouts
}

func podsOf(version string) map[string]string {
	return map[string]string{v1alpha1.DefaultRolloutUniqueLabelKey: version}
}

// createService makes it headless: NIC has no use for a ClusterIP, and each costs the sandbox a listener.
func (b *bench) createService(ctx context.Context, service *corev1.Service, selector map[string]string) error {
	service.Spec.ClusterIP, service.Spec.Selector = corev1.ClusterIPNone, selector
	_, err := b.Kube.CoreV1().Services(service.Namespace).Create(ctx, service, metav1.CreateOptions{})
	return err
}

func (b *bench) createRoute(ctx context.Context, shop *scenario.Shop) (err error) {
	if shop.Kind == scenario.Ingress {
		_, err = b.Kube.NetworkingV1().Ingresses(shop.Namespace).Create(ctx, shop.Ingress, metav1.CreateOptions{})
	} else {
		_, err = shop.Routes().Create(ctx, shop.Virtual, metav1.CreateOptions{})
	}
	return err
}
