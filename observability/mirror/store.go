package mirror

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// ownWriteLife bounds how long an own write outranks a fresh list. Only an etcd
// restore, which turns resource versions back, makes it matter.
const ownWriteLife = 10 * time.Second

// store is the reflector's view of a Mirror.
type store[O Object, V any] struct{ *Mirror[O, V] }

// derived is what the reflector holds of an object while a list streams in.
type derived[V any] struct {
	metav1.ObjectMeta
	value *V
}

func (s store[O, V]) derive(item any) *derived[V] {
	if done, ok := item.(*derived[V]); ok {
		return done
	}
	object := item.(O) //nolint:forcetypeassert // A Source yields one type.
	return &derived[V]{
		metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()},
		s.config.Derive(object),
	}
}

func (s store[O, V]) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return s.derive(item), nil }
}

func (s store[O, V]) Add(item any) error { return s.Update(item) }

func (s store[O, V]) Update(item any) error {
	if object, ok := item.(O); ok && s.isOwn(object) {
		s.observe(object, nil) // The Mirror has its value already.
		return nil
	}
	object := s.derive(item)
	s.observe(object, object.value)
	return nil
}

func (s store[O, V]) isOwn(object O) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.recorded(KeyOf(object), object.GetResourceVersion())
}

// recorded reports, with the lock held, whether Put has had this version of an object or a later one.
func (s store[O, V]) recorded(key Key, version string) bool {
	own, ok := s.ahead[key]
	return ok && !newer(version, own.version)
}

func (s store[O, V]) Delete(item any) error {
	s.observe(s.derive(item), nil)
	return nil
}

func (s store[O, V]) Resync() error { return nil }

func (s store[O, V]) observe(object metav1.Object, value *V) {
	key, version := KeyOf(object), object.GetResourceVersion()
	s.mu.Lock()
	s.watched = version
	if s.recorded(key, version) {
		if version == s.ahead[key].version {
			delete(s.ahead, key)
		}
		s.mu.Unlock()
		return
	}
	delete(s.ahead, key)
	notify := s.set(key, value)
	s.mu.Unlock()
	notify()
}

func (s store[O, V]) Replace(items []any, version string) error {
	listed := make(map[Key]*V, len(items))
	for _, item := range items {
		object := s.derive(item)
		listed[KeyOf(object)] = object.value
	}
	s.mu.Lock()
	s.watched = version
	for key := range s.values {
		if _, ok := listed[key]; !ok {
			listed[key] = nil
		}
	}
	for key, own := range s.ahead {
		if newer(own.version, version) && time.Since(own.at) < ownWriteLife {
			delete(listed, key)
		} else {
			delete(s.ahead, key)
		}
	}
	notices := make([]func(), 0, len(listed))
	for key, value := range listed {
		notices = append(notices, s.set(key, value))
	}
	s.mu.Unlock()
	for _, notify := range notices {
		notify()
	}
	s.markSynced()
	return nil
}
