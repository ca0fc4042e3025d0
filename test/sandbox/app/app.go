// Package app is an application to release: a Rollout, its stable and canary Services, and an Ingress.
package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/kubelet"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/load"
)

// FirstVersion is the version that New's Rollout starts with.
const FirstVersion = "v1"

// App holds the objects as the user wrote them. Change them freely before Create or Deploy;
// afterwards they are not kept current.
type App struct {
	Namespace, Name string
	// Host and Path are what Target asks for.
	Host, Path string
	// NIC is the installation that Target asks. Change it with UseNIC.
	NIC *sandbox.Installation

	Rollout        *v1alpha1.Rollout
	Stable, Canary *corev1.Service
	// Ingress may be set to nil by a scenario that brings its own.
	Ingress *networkingv1.Ingress

	sandbox *sandbox.Sandbox
}

// New describes an application of two pods, on the host NAME.NAMESPACE.example.com. The Rollout and the
// Ingress are called NAME, the Services NAME-stable and NAME-canary. Their port 80, "http", leads to 8080.
func New(s *sandbox.Sandbox, namespace, name string, steps ...v1alpha1.CanaryStep) *App {
	a := &App{Namespace: namespace, Name: name, Host: name + "." + namespace + ".example.com", Path: "/", sandbox: s}
	a.Stable, a.Canary = a.Service(name+"-stable"), a.Service(name+"-canary")
	a.Ingress = &networkingv1.Ingress{
		ObjectMeta: a.meta(name),
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{Rule(a.Host, Prefix("/", a.Stable.Name))}},
	}
	a.Rollout = &v1alpha1.Rollout{
		ObjectMeta: a.meta(name),
		Spec: v1alpha1.RolloutSpec{
			Replicas: new(int32(2)),
			Selector: &metav1.LabelSelector{MatchLabels: a.labels()},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: a.labels(), Annotations: map[string]string{}},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: image(FirstVersion),
					Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
				}}},
			},
			Strategy: v1alpha1.RolloutStrategy{Canary: &v1alpha1.CanaryStrategy{
				StableService: a.Stable.Name, CanaryService: a.Canary.Name, Steps: steps,
			}},
		},
	}
	a.Route(fmt.Sprintf(`{"ingress":%q}`, name))
	a.UseNIC(s.NIC)
	return a
}

// Route sets the plugin's configuration, as JSON, in the Rollout that is yet to be created.
func (a *App) Route(config string) {
	a.Rollout.Spec.Strategy.Canary.TrafficRouting = &v1alpha1.RolloutTrafficRouting{
		Plugins: map[string]json.RawMessage{sandbox.PluginName: json.RawMessage(config)},
	}
}

// UseNIC gives the Ingress that is yet to be created to an installation.
func (a *App) UseNIC(nic *sandbox.Installation) {
	a.NIC, a.Ingress.Spec.IngressClassName = nic, new(nic.Class)
}

// ShareIngress makes the application a path of another's Ingress, which is yet to be created, in place of its own.
func (a *App) ShareIngress(owner *App, path string) {
	a.Ingress, a.NIC, a.Host, a.Path = nil, owner.NIC, owner.Host, path
	a.Route(fmt.Sprintf(`{"ingress":%q}`, owner.Ingress.Name))
	rule := owner.Ingress.Spec.Rules[0].HTTP
	rule.Paths = append(rule.Paths, Prefix(path, a.Stable.Name))
}

// Service describes a Service for the application's pods.
func (a *App) Service(name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: a.meta(name),
		Spec: corev1.ServiceSpec{
			Selector: a.labels(),
			// NIC can miss the pods behind a named targetPort just after the API server restarts.
			Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)}},
		},
	}
}

// Create creates the objects, and does not wait.
func (a *App) Create(ctx context.Context) error {
	var errs []error
	for _, service := range []*corev1.Service{a.Stable, a.Canary} {
		if service != nil {
			_, err := a.sandbox.Kube.CoreV1().Services(a.Namespace).Create(ctx, service, metav1.CreateOptions{})
			errs = append(errs, err)
		}
	}
	if a.Ingress != nil {
		_, err := a.sandbox.Kube.NetworkingV1().Ingresses(a.Namespace).Create(ctx, a.Ingress, metav1.CreateOptions{})
		errs = append(errs, err)
	}
	_, err := a.rollouts().Create(ctx, a.Rollout, metav1.CreateOptions{})
	return errors.Join(append(errs, err)...)
}

// Deploy creates the objects, and waits until the Rollout is healthy and every replica serves it at Target.
func (a *App) Deploy(ctx context.Context) error {
	if err := a.Create(ctx); err != nil {
		return err
	}
	if err := a.WaitHealthy(ctx); err != nil {
		return err
	}
	return a.Target().WaitServing(ctx, version(a.Rollout))
}

// Target aims requests at the application, through the ready replicas.
func (a *App) Target() load.Target { return a.NIC.Target(a.Host, a.Path) }

// Pods returns one version's pods, but for those being deleted.
func (a *App) Pods(version string) []*kubelet.Pod {
	ours := kubelet.Labelled(a.Namespace, "app", a.Name)
	return a.sandbox.Kubelet.Pods(func(p *kubelet.Pod) bool { return ours(p) && p.Version() == version })
}

func (a *App) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: a.Namespace, Name: name, Annotations: map[string]string{}}
}

func (a *App) labels() map[string]string { return map[string]string{"app": a.Name} }
