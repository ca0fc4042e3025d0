package scenario

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
)

// Shop is an application behind one route of some kind. Change it freely before
// Create or Deploy.
type Shop struct {
	*app.App
	Kind Kind
	// Virtual is the VirtualServer or VirtualServerRoute that stands in for App.Ingress, which is then nil.
	Virtual *unstructured.Unstructured

	sandbox *sandbox.Sandbox
	// written is the route object as it was created.
	written *unstructured.Unstructured
}

const (
	virtual = `
apiVersion: k8s.nginx.org/v1
kind: %s
metadata: {namespace: %s, name: %s}
spec:
  ingressClassName: %s
  host: %s
  upstreams: [{name: app, service: %s, port: 80}]
  %s: [{path: /, action: {pass: app}}]
`
	delegator = `
apiVersion: k8s.nginx.org/v1
kind: VirtualServer
metadata: {name: %[1]s}
spec: {ingressClassName: %[2]s, host: %[3]s, routes: [{path: /, route: %[1]s}]}
`
)

// NewShop describes an application that an installation of NIC serves.
func NewShop(s *sandbox.Sandbox, nic *sandbox.Installation, kind Kind, namespace, name string, steps ...v1alpha1.CanaryStep) *Shop {
	shop := &Shop{App: app.New(s, namespace, name, steps...), Kind: kind, sandbox: s}
	shop.UseNIC(nic)
	if kind != Ingress {
		shop.Ingress, shop.Virtual = nil, &unstructured.Unstructured{}
		shop.Route(fmt.Sprintf(`{"virtualServer":%q}`, name))
		manifest := fmt.Appendf(nil, virtual, kind, namespace, name, nic.Class, shop.Host, shop.Stable.Name, kind.RoutesField())
		if err := yaml.Unmarshal(manifest, shop.Virtual); err != nil {
			panic(err) // The template is constant, and its arguments are names.
		}
	}
	return shop
}

// Routes is the client for objects of the shop's kind, in its namespace.
func (s *Shop) Routes() dynamic.ResourceInterface {
	return s.sandbox.Dynamic.Resource(s.Kind.Resource()).Namespace(s.Namespace)
}

// Servers is the client for objects like that which holds the shop's host, companions among them.
func (s *Shop) Servers() dynamic.ResourceInterface {
	return s.sandbox.Dynamic.Resource(s.Kind.Server().Resource()).Namespace(s.Namespace)
}

// Written returns the route object as Create made it.
func (s *Shop) Written() *unstructured.Unstructured { return s.written.DeepCopy() }

// Create creates the objects, and does not wait.
func (s *Shop) Create(ctx context.Context) (err error) {
	if s.Virtual != nil {
		_, err = s.Routes().Create(ctx, s.Virtual, metav1.CreateOptions{})
	}
	if err = errors.Join(err, s.Delegate(ctx, s.Name, s.Host), s.App.Create(ctx)); err == nil {
		s.written, err = s.GetRoute(ctx)
	}
	return err
}

// Deploy creates the objects, and waits until every replica serves the first version.
func (s *Shop) Deploy(ctx context.Context) error {
	if err := s.Create(ctx); err != nil {
		return err
	}
	if err := s.WaitHealthy(ctx); err != nil {
		return err
	}
	return s.Target().WaitServing(ctx, app.FirstVersion)
}

// Delegate creates the VirtualServer that hands a host to the VirtualServerRoute of the
// same name. For a shop of another kind it does nothing.
func (s *Shop) Delegate(ctx context.Context, name, host string) error {
	if s.Kind != VirtualServerRoute {
		return nil
	}
	return s.sandbox.Apply(ctx, s.Namespace, fmt.Sprintf(delegator, name, s.NIC.Class, host))
}

// CopyRoute creates a route like the shop's, as its user wrote it, under another name and host.
func (s *Shop) CopyRoute(ctx context.Context, name, host string) error {
	text, err := s.written.MarshalJSON()
	if err != nil {
		return err
	}
	var route unstructured.Unstructured
	if err := route.UnmarshalJSON(bytes.ReplaceAll(text, []byte(s.Host), []byte(host))); err != nil {
		return err
	}
	route.Object["metadata"] = map[string]any{"name": name}
	_, err = s.Routes().Create(ctx, &route, metav1.CreateOptions{})
	return errors.Join(err, s.Delegate(ctx, name, host))
}
