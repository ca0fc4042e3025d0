package chaos_test

import (
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/chaos/history"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
)

// sighting is one version of an object.
type sighting struct {
	history.Version
	object  *unstructured.Unstructured
	deleted bool
}

// observe records a street's journals, routes, Rollouts and reloads until the test ends.
func (w *world) observe(s *street) {
	recorders := map[schema.GroupVersionResource]func(*shop, sighting){
		corev1.SchemeGroupVersion.WithResource("configmaps"): recordJournal,
		v1alpha1.RolloutGVR: recordStatus,
	}
	for _, shop := range s.shops {
		recorders[shop.Kind.Resource()] = recordRoute
	}
	for resource, record := range recorders {
		go w.follow(sb.Dynamic.Resource(resource).Namespace(s.namespace), func(seen sighting) {
			for _, shop := range append([]*shop{s.bystander}, s.shops...) {
				if strings.TrimSuffix(seen.object.GetName(), journal.Name("")) == shop.Name {
					w.mu.Lock()
					record(shop, seen)
					w.mu.Unlock()
				}
			}
		})
	}
	go w.countReloads(s)
}

// follow is no informer, since an informer would not say where it may have missed versions.
func (w *world) follow(client dynamic.ResourceInterface, record func(sighting)) {
	see := func(object *unstructured.Unstructured, relisted, deleted bool) {
		record(sighting{history.Version{Seen: time.Now(), Revision: int64(digits(object.GetResourceVersion())), Relisted: relisted}, object, deleted})
	}
	for ; w.ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		list, err := client.List(w.ctx, metav1.ListOptions{})
		if err != nil {
			continue // The API server is away.
		}
		for i := range list.Items {
			see(&list.Items[i], true, false)
		}
		watcher, err := client.Watch(w.ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
				see(object, false, event.Type == watch.Deleted)
			}
		}
	}
}

func recordJournal(shop *shop, seen sighting) {
	version := history.Journal{Version: seen.Version}
	data, _, err := unstructured.NestedStringMap(seen.object.Object, "data")
	if err == nil && !seen.deleted {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Labels: seen.object.GetLabels()}, Data: data}
		if content, err := journal.Decode(configMap); err == nil {
			version.Records = content.Records
		}
	}
	shop.recorded.Journal = append(shop.recorded.Journal, version)
	if n := len(version.Records); n > 0 && version.Records[n-1].Kind == journal.Verified {
		select {
		case shop.proven <- struct{}{}:
		default:
		}
	}
}

func recordRoute(shop *shop, seen sighting) {
	if seen.object.GetKind() != string(shop.Kind) {
		return // It only delegates to the shop's route.
	}
	route := readRoute(seen.object)
	route.Version = seen.Version
	shop.recorded.Route = append(shop.recorded.Route, route)
}

func recordStatus(shop *shop, seen sighting) {
	weight, _ := field[int64](seen.object, "canary", "weights", "canary", "weight")
	aborted, _ := field[bool](seen.object, "abort")
	stable, deployed := field[string](seen.object, "stableRS")
	current, _ := field[string](seen.object, "currentPodHash")
	_, paused := field[[]any](seen.object, "pauseConditions")
	stepped := paused && !shop.paused && !seen.Relisted
	shop.paused = paused
	shop.recorded.Status = append(shop.recorded.Status, history.Status{
		Version: seen.Version, Weight: int32(weight), Stepped: stepped, Releasing: deployed && stable != current && !aborted,
	})
}

// field returns a field of a Rollout's status.
func field[T any](rollout *unstructured.Unstructured, path ...string) (value T, found bool) {
	if raw, _, err := unstructured.NestedFieldNoCopy(rollout.Object, append([]string{"status"}, path...)...); err == nil {
		value, found = raw.(T)
	}
	return value, found
}

// countReloads reads NIC's metrics twice a second.
func (w *world) countReloads(s *street) {
	type reading struct {
		sandbox.Reloads
		at time.Time
	}
	last := map[string]reading{}
	for ; w.ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		for _, replica := range s.nic.Replicas() {
			asked := time.Now()
			now, err := replica.Reloads(w.ctx)
			if err != nil {
				continue // It is frozen or down.
			}
			if before, ok := last[replica.Name]; ok && now != before.Reloads {
				w.mu.Lock()
				w.recorded.Reloads = append(w.recorded.Reloads, history.Reload{
					Period: history.Period{From: before.at, To: time.Now()}, Namespace: s.namespace, Replica: replica.Name, Failed: now.Failed > before.Failed,
				})
				w.mu.Unlock()
			}
			last[replica.Name] = reading{now, asked}
		}
	}
}
