package ingress

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress/model"
	"github.com/nic-rollouts/nic-rollouts/ingress/snippet"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// podHashLabel is Argo's label for the version of a pod.
const podHashLabel = "rollouts-pod-template-hash"

// carrier is what is kept of any object that carries routes, or is a companion.
type carrier struct {
	split.Object
	uid     types.UID
	version string
	created time.Time
	// writer is the last field manager other than ours to change the object.
	writer string
	// changed is the second of its last change by anyone, if its managed fields tell.
	changed time.Time
	// applier is the manager that has set the field that we edit by server-side
	// apply, and updater the one that has by any other request.
	applier, updater string
	// rollouts are those that have a block on the object.
	rollouts []string
	// companion is set if the object is one.
	companion *companionMarks
}

type ingressObject struct {
	carrier
	*networkingv1.Ingress
	// addressed is set for a master whose status has an address. By default NIC gives one to just those that it serves.
	addressed bool
}

type virtualObject struct {
	carrier
	generation  int64
	host, class string
	labels      map[string]string
	// services are those of a VirtualServerRoute's upstreams.
	services []string
	// siblings are those of its subroutes that bear on the rest of their server.
	siblings []virtualserver.Sibling
	// spec stays text, which is smaller, as most objects are never split.
	spec []byte
}

type service struct {
	ports    []corev1.ServicePort
	external bool
}

// endpointSlice lists ready endpoints by pod name, which is empty if there is no pod.
type endpointSlice struct {
	service types.NamespacedName
	ready   []string
}

type podHash string

// defaultSignInBase is NIC's default for authSigninRedirectBasePath.
const defaultSignInBase = "/oauth2"

func carrierOf(kind string, object metav1.Object, field string) carrier {
	found := carrier{
		Object:    split.Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()},
		uid:       object.GetUID(),
		version:   object.GetResourceVersion(),
		created:   object.GetCreationTimestamp().Time,
		companion: companionMarksOf(object),
	}
	var latest time.Time
	var latestOwns bool
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(found.changed) {
			found.changed = entry.Time.Time
		}
		if entry.Manager == Manager || entry.Subresource != "" {
			continue
		}
		owns := entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
		switch {
		case !owns:
		case entry.Operation == metav1.ManagedFieldsOperationApply:
			found.applier = entry.Manager
		default:
			found.updater = entry.Manager
		}
		// Times are whole seconds. Within one, whoever has the field has set it last.
		if entry.Time != nil && (entry.Time.After(latest) || entry.Time.Time.Equal(latest) && (owns || !latestOwns)) {
			found.writer, latest, latestOwns = entry.Manager, entry.Time.Time, owns
		}
	}
	return found
}

func ingressOf(ingress *networkingv1.Ingress) *ingressObject {
	kept := &ingressObject{carrierOf(split.Ingress, ingress, model.LocationSnippets), &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: ingress.Namespace, Name: ingress.Name, Generation: ingress.Generation},
		Spec: networkingv1.IngressSpec{
			IngressClassName: ingress.Spec.IngressClassName, DefaultBackend: ingress.Spec.DefaultBackend, Rules: ingress.Spec.Rules,
		},
	}, model.IsMaster(ingress) && len(ingress.Status.LoadBalancer.Ingress) > 0}
	for name, value := range ingress.Annotations {
		if model.ReadByNIC(name) {
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, name, value)
		}
	}
	region, _ := snippet.Read(ingress) // An unreadable region is reported to the Rollouts that name the Ingress.
	for _, block := range region.Blocks {
		kept.rollouts = append(kept.rollouts, block.Rollout)
	}
	return kept
}

func virtualOf(object *unstructured.Unstructured) *virtualObject {
	field := "routes"
	if object.GetKind() == split.VirtualServerRoute {
		field = "subroutes"
	}
	kept := &virtualObject{carrier: carrierOf(object.GetKind(), object, field), generation: object.GetGeneration(), labels: object.GetLabels()}
	kept.host, _, _ = unstructured.NestedString(object.Object, "spec", "host")
	kept.class, _, _ = unstructured.NestedString(object.Object, "spec", "ingressClassName")
	kept.spec, _ = json.Marshal(object.Object["spec"]) //nolint:errchkjson // It was decoded from JSON.
	delegate := kept.Kind == split.VirtualServerRoute
	if !delegate && !bytes.Contains(kept.spec, []byte("nic-rollouts")) {
		return kept
	}
	spec, _ := virtualserver.Parse(kept.spec)
	for _, block := range virtualserver.Blocks(kept.Object, spec) {
		kept.rollouts = append(kept.rollouts, block.Rollout)
	}
	if delegate {
		kept.services, kept.siblings = virtualserver.Backends(spec), virtualserver.Siblings(kept.Namespace, virtualserver.Plain(kept.Object, spec))
	}
	return kept
}

func serviceOf(object *corev1.Service) *service {
	return &service{ports: slices.Clone(object.Spec.Ports), external: object.Spec.Type == corev1.ServiceTypeExternalName}
}

func endpointSliceOf(slice *discoveryv1.EndpointSlice) *endpointSlice {
	kept := &endpointSlice{service: types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}}
	for _, endpoint := range slice.Endpoints {
		switch {
		case endpoint.Conditions.Ready == nil || !*endpoint.Conditions.Ready: // As NIC reads it.
		case endpoint.TargetRef == nil:
			kept.ready = append(kept.ready, "")
		default:
			kept.ready = append(kept.ready, endpoint.TargetRef.Name)
		}
	}
	if len(kept.ready) == 0 || len(slice.Ports) == 0 { // A targetPort that no pod has leaves it without any.
		return nil
	}
	return kept
}

func podHashOf(pod *metav1.PartialObjectMetadata) *podHash {
	return new(podHash(pod.Labels[podHashLabel]))
}

func policyOf(object *unstructured.Unstructured) *virtualserver.Policy {
	field := func(section, name string) string {
		value, _, _ := unstructured.NestedString(object.Object, "spec", section, name)
		return value
	}
	signIn := field("externalAuth", "authSigninURI")
	kept := &virtualserver.Policy{
		ReadsURI: virtualserver.ReadsURI(field("cache", "cacheKey") + " " + field("rateLimit", "key") + " " + signIn),
		Auth:     field("externalAuth", "authURI"),
	}
	if kept.SignIn, _, _ = strings.Cut(signIn, "?"); signIn != "" {
		kept.SignInBase = cmp.Or(field("externalAuth", "authSigninRedirectBasePath"), defaultSignInBase)
	}
	verifies, _, _ := unstructured.NestedBool(object.Object, "spec", "egressMTLS", "verifyServer")
	kept.VerifiesUpstreamName = verifies && field("egressMTLS", "sslName") == ""
	_, kept.CORS, _ = unstructured.NestedFieldNoCopy(object.Object, "spec", "cors")
	return kept
}
