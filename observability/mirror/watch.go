package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// installPoll is how often Run looks for a resource that is not installed.
const installPoll = 30 * time.Second

// Source lists and watches one resource.
type Source struct {
	name string
	*cache.ListWatch
}

// Client is the part of a typed, dynamic or metadata client that a Source needs.
type Client[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// From returns the Source of the objects that match a label selector. The name
// appears in errors and logs.
func From[L runtime.Object](name string, client Client[L], selector string) Source {
	return Source{name, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return client.Watch(ctx, options)
		},
	}}
}

// Load fills the Mirror with one list, but leaves what was Put from a file. A
// resource that is not installed is empty.
func (m *Mirror[O, V]) Load(ctx context.Context, source Source) error {
	list, err := source.ListWithContext(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("list %s: %w", source.name, err)
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(O); ok && !m.isFromFile(KeyOf(object)) {
			m.Put(object)
		}
		return nil
	})
}

// isFromFile reports whether an object was Put with no resource version.
func (m *Mirror[O, V]) isFromFile(key Key) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	own, ok := m.ahead[key]
	return ok && own.version == ""
}

// Run keeps the Mirror current until ctx ends. A resource that is not installed
// is empty until it is.
func (m *Mirror[O, V]) Run(ctx context.Context, source Source) {
	if !m.awaitInstalled(ctx, source) {
		return
	}
	cache.NewReflectorWithOptions(source, nil, store[O, V]{m}, cache.ReflectorOptions{
		Name:            source.name,
		TypeDescription: source.name,
		// The default grows to a minute, all of which an abort would wait
		// after an outage of the API server.
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Cap: 2 * time.Second, Steps: 5, Factor: 2, Jitter: 1},
	}).RunWithContext(ctx)
}

func (m *Mirror[O, V]) awaitInstalled(ctx context.Context, source Source) bool {
	for {
		pause := installPoll
		switch _, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1}); {
		case err == nil:
			return true
		case apierrors.IsNotFound(err):
			m.markSynced()
		case ctx.Err() == nil:
			slog.Warn("cannot list "+source.name, "error", err)
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

func (m *Mirror[O, V]) markSynced() { m.sync.Do(func() { close(m.synced) }) }
