// Package ingress is everything about F5 NGINX Ingress Controller (NIC). A View
// tells what a split would take and a Router carries that out. Neither shows its
// caller which kind of object a route is on.
package ingress

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
	"github.com/nic-rollouts/nic-rollouts/observability/mirror"
)

// Manager is the field manager of the product's writes to routes.
const Manager = "nic-rollouts"

// A topic is something that an answer of the View can depend on.
const nicTopic = "nic"

func topic(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }
func hostTopic(host string) string              { return "host/" + host }

// delegatesTopic covers the VirtualServerRoutes that have an upstream for a Service.
func delegatesTopic(namespace, service string) string { return topic("Delegates", namespace, service) }

// rolloutTopic covers the objects that bear a Rollout's blocks, and its companions.
func rolloutTopic(rollout types.NamespacedName) string {
	return topic("Rollout", rollout.Namespace, rollout.Name)
}

// View is a copy of the objects that bear on splits. Its answers make no request.
type View struct {
	ingresses *mirror.Mirror[*networkingv1.Ingress, ingressObject]
	virtuals  map[string]*mirror.Mirror[*unstructured.Unstructured, virtualObject] // by kind
	policies  *mirror.Mirror[*unstructured.Unstructured, virtualserver.Policy]
	services  *mirror.Mirror[*corev1.Service, service]
	slices    *mirror.Mirror[*discoveryv1.EndpointSlice, endpointSlice]
	pods      *mirror.Mirror[*metav1.PartialObjectMetadata, podHash]
	nic       map[string]nicNamespace

	changed func(rollout types.NamespacedName)

	mu      sync.Mutex
	readers map[string]sets.Set[types.NamespacedName] // by topic
	read    map[types.NamespacedName][]string
}

type nicNamespace struct {
	replicas *mirror.Mirror[*corev1.Pod, nic.Replica]
	settings *mirror.Mirror[*corev1.ConfigMap, nic.Settings]
}

// NewView returns an empty View that trusts NIC pods in these namespaces only.
// It calls changed for a Rollout when something changes that bears its name, or
// that went into an Inspect or an Endpoints since its last Unfollow.
func NewView(nicNamespaces []string, changed func(rollout types.NamespacedName)) *View {
	v := &View{
		virtuals: map[string]*mirror.Mirror[*unstructured.Unstructured, virtualObject]{},
		nic:      map[string]nicNamespace{},
		changed:  changed,
		readers:  map[string]sets.Set[types.NamespacedName]{},
		read:     map[types.NamespacedName][]string{},
	}
	v.ingresses = mirror.New(mirror.Config[*networkingv1.Ingress, ingressObject]{
		Derive: ingressOf,
		Topics: (*ingressObject).topics,
		Changed: func(_ mirror.Key, before, after *ingressObject) {
			for _, object := range slices.DeleteFunc([]*ingressObject{before, after}, func(o *ingressObject) bool { return o == nil }) {
				v.announceCarrier(object.carrier, object.topics()...)
			}
		},
	})
	for _, kind := range []string{split.VirtualServer, split.VirtualServerRoute} {
		v.virtuals[kind] = mirror.New(mirror.Config[*unstructured.Unstructured, virtualObject]{
			Derive: virtualOf,
			Topics: func(o *virtualObject) []string { return append(o.topics(), o.siblingTopics()...) },
			Changed: func(_ mirror.Key, before, after *virtualObject) {
				for _, object := range slices.DeleteFunc([]*virtualObject{before, after}, func(o *virtualObject) bool { return o == nil }) {
					v.announceCarrier(object.carrier, object.topics()...)
				}
				// Rollouts need not hear of each other's weights.
				if !sameSiblings(before, after) {
					v.announce(slices.Concat(before.siblingTopics(), after.siblingTopics())...)
				}
			},
		})
	}
	v.policies = mirror.New(mirror.Config[*unstructured.Unstructured, virtualserver.Policy]{
		Derive: policyOf,
		Topics: signInTopics,
		Changed: func(key mirror.Key, before, after *virtualserver.Policy) {
			v.announce(slices.Concat(signInTopics(before), signInTopics(after), []string{topic("Policy", key.Namespace, key.Name)})...)
		},
	})
	v.services = named(v, "Service", serviceOf)
	v.pods = named(v, "Pod", podHashOf)
	v.slices = mirror.New(mirror.Config[*discoveryv1.EndpointSlice, endpointSlice]{
		Derive: endpointSliceOf,
		Topics: (*endpointSlice).topics,
		Changed: func(_ mirror.Key, before, after *endpointSlice) {
			v.announce(slices.Concat(before.topics(), after.topics())...)
		},
	})
	for _, namespace := range nicNamespaces {
		v.nic[namespace] = nicNamespace{ofNIC(v, nic.ReplicaOf), ofNIC(v, nic.SettingsOf)}
	}
	return v
}

// named returns a mirror in which each object is a topic of its own.
func named[O mirror.Object, V any](v *View, kind string, derive func(O) *V) *mirror.Mirror[O, V] {
	return mirror.New(mirror.Config[O, V]{Derive: derive, Changed: func(key mirror.Key, _, _ *V) {
		v.announce(topic(kind, key.Namespace, key.Name))
	}})
}

func ofNIC[O mirror.Object, V any](v *View, derive func(O) *V) *mirror.Mirror[O, V] {
	return mirror.New(mirror.Config[O, V]{Derive: derive, Changed: func(mirror.Key, *V, *V) { v.announce(nicTopic) }})
}

// owners returns the Rollouts that have a block on the object, or whose companion it is.
func (c carrier) owners() []types.NamespacedName {
	var owners []types.NamespacedName
	for _, rollout := range c.rollouts {
		owners = append(owners, types.NamespacedName{Namespace: c.Namespace, Name: rollout})
	}
	if c.companion != nil {
		owners = append(owners, types.NamespacedName{Namespace: c.Namespace, Name: c.companion.rollout})
	}
	return owners
}

func (c carrier) ownerTopics() []string {
	var topics []string
	for _, owner := range c.owners() {
		topics = append(topics, rolloutTopic(owner))
	}
	return topics
}

func (o *ingressObject) topics() []string {
	topics := o.ownerTopics()
	for _, rule := range o.Spec.Rules {
		topics = append(topics, hostTopic(rule.Host))
	}
	return topics
}

func (o *virtualObject) topics() []string {
	topics := o.ownerTopics()
	if o.Kind == split.VirtualServer {
		return append(topics, hostTopic(o.host))
	}
	for _, service := range o.services {
		topics = append(topics, delegatesTopic(o.Namespace, service))
	}
	return topics
}

func (s *endpointSlice) topics() []string {
	if s == nil {
		return nil
	}
	return []string{topic("Endpoints", s.service.Namespace, s.service.Name)}
}

func (v *View) announceCarrier(object carrier, topics ...string) {
	v.announce(append(topics, topic(object.Kind, object.Namespace, object.Name))...)
	for _, owner := range object.owners() {
		v.changed(owner)
	}
}

func (v *View) announce(topics ...string) {
	var readers []types.NamespacedName
	v.mu.Lock()
	for _, name := range topics {
		readers = append(readers, v.readers[name].UnsortedList()...)
	}
	v.mu.Unlock()
	for _, reader := range readers {
		v.changed(reader)
	}
}

// follow subscribes a Rollout to a topic. It comes before the read, so that no
// change can fall between the two.
func (v *View) follow(rollout types.NamespacedName, name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.readers[name] == nil {
		v.readers[name] = sets.Set[types.NamespacedName]{}
	}
	if !v.readers[name].Has(rollout) {
		v.readers[name].Insert(rollout)
		v.read[rollout] = append(v.read[rollout], name)
	}
}

// Unfollow ends the calls for a Rollout, but for objects that bear its name.
func (v *View) Unfollow(rollout types.NamespacedName) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, name := range v.read[rollout] {
		if v.readers[name].Delete(rollout).Len() == 0 {
			delete(v.readers, name)
		}
	}
	delete(v.read, rollout)
}

// Rollouts returns the Rollouts that have a block or a companion anywhere.
func (v *View) Rollouts() []types.NamespacedName {
	owners := sets.Set[types.NamespacedName]{}
	for _, object := range v.ingresses.All() {
		owners.Insert(object.owners()...)
	}
	for _, virtuals := range v.virtuals {
		for _, object := range virtuals.All() {
			owners.Insert(object.owners()...)
		}
	}
	return owners.UnsortedList()
}
