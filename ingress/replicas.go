package ingress

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/probe"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// fleet is the NIC replicas that serve an object.
type fleet struct {
	replicas []nic.Replica
	// settings are those of the first replica, and variants all that differ.
	settings nic.Settings
	variants []nic.Settings
	// ready are those to probe.
	ready []probe.Replica
}

// Replicas returns every NIC replica, ordered by namespace and name.
func (v *View) Replicas() []nic.Replica {
	var all []nic.Replica
	for _, installed := range v.nic {
		for _, replica := range installed.replicas.All() {
			all = append(all, *replica)
		}
	}
	slices.SortFunc(all, func(a, b nic.Replica) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// fleet finds the replicas that serve an object. port returns the port on which
// one serves companions of that kind, or 0 if it does not serve the object. The
// replicas are returned even with a problem.
func (i inspection) fleet(object split.Object, class string, port func(nic.Replica) int) (fleet, *split.Problem) {
	i.follow(i.rollout, nicTopic)
	var found fleet
	var problem *split.Problem
	var classes []string
	for _, replica := range i.Replicas() {
		classes = append(classes, replica.Class)
		if port(replica) == 0 || !replica.Watches(object.Namespace) {
			continue
		}
		settings, unknown := i.settings(object, replica)
		if len(found.replicas) == 0 {
			found.settings = settings
		} else if unknown == nil && object.Kind == split.Ingress && !sameLocations(settings, found.settings) {
			unknown = object.Refuse(split.Unsplittable, "is served by NIC replicas whose ConfigMaps, %s and %s, differ in location-snippets or http2. Make them agree.",
				found.replicas[0].ConfigMap, replica.ConfigMap)
		}
		if !slices.Contains(found.variants, settings) {
			found.variants = append(found.variants, settings)
		}
		problem = cmp.Or(problem, unknown)
		found.replicas = append(found.replicas, replica)
		if replica.Ready {
			found.ready = append(found.ready, probe.Replica{
				Name: replica.Name, Run: replica.Run, ProxyProtocol: settings.ProxyProtocol,
				Address: net.JoinHostPort(replica.Address, strconv.Itoa(port(replica))),
			})
		}
	}
	if len(found.replicas) == 0 {
		problem = i.notServed(object, class, classes)
	}
	return found, problem
}

func sameLocations(a, b nic.Settings) bool {
	return a.LocationSnippets == b.LocationSnippets && a.HTTP2 == b.HTTP2
}

func (i inspection) settings(object split.Object, replica nic.Replica) (nic.Settings, *split.Problem) {
	if replica.ConfigMap.Name == "" {
		return nic.Settings{}, nil
	}
	installed, visible := i.nic[replica.ConfigMap.Namespace]
	if !visible || strings.Contains(replica.ConfigMap.Name, "$(") {
		return nic.Settings{}, object.Refuse(split.NotServedByNIC, "is served by NIC pod %s, whose ConfigMap %.100q the controller cannot see. "+
			"Name it plainly in NIC's -nginx-configmaps, and add its namespace to --nic-namespace.", replica.NamespacedName, replica.ConfigMap)
	}
	if settings := installed.settings.Get(replica.ConfigMap); settings != nil {
		return *settings, nil
	}
	return nic.Settings{}, nil
}

func (i inspection) notServed(object split.Object, class string, classes []string) *split.Problem {
	where := split.List(slices.Collect(maps.Keys(i.nic)))
	switch {
	case len(classes) == 0:
		return object.Refuse(split.NotServedByNIC, "has no pod of F5 NGINX Ingress Controller to serve it in namespace %s. "+
			"Set the controller's --nic-namespace to where NIC runs. The community ingress-nginx is not supported.", where)
	case class == "" && object.Kind == split.Ingress:
		return object.Refuse(split.NotServedByNIC, "has no class, so NIC ignores it. Set spec.ingressClassName to one of NIC's (%s).", split.List(classes))
	case class == "" || slices.Contains(classes, class):
		return object.Refuse(split.NotServedByNIC, "is not watched by any NIC pod in namespace %s. Look at NIC's -watch-namespace and -enable-custom-resources.", where)
	default:
		return object.Refuse(split.NotServedByNIC, "has the class %.80q, which belongs to another controller: NIC in namespace %s serves %s. "+
			"Set spec.ingressClassName to that, or add that controller's namespace to --nic-namespace if it is NIC too.", class, where, split.List(classes))
	}
}
