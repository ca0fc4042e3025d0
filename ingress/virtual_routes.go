package ingress

import (
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// virtualServer is a VirtualServer or VirtualServerRoute with its spec parsed.
type virtualServer struct {
	*virtualObject
	virtualserver.Spec
}

func (i inspection) virtual(object split.Object) (*virtualServer, *split.Problem) {
	i.follow(i.rollout, topic(object.Kind, object.Namespace, object.Name))
	found := i.virtuals[object.Kind].Get(object.Key())
	if found == nil {
		return nil, i.notFound(object)
	}
	spec, err := virtualserver.Parse(found.spec)
	if err != nil {
		return nil, object.Refuse(split.Unsplittable, "has a spec that cannot be read (%.200s). Correct it.", err.Error())
	}
	return &virtualServer{found, spec}, nil
}

// followRoute names the objects that hold the routes which a selector takes from
// a VirtualServer: itself, and the VirtualServerRoutes to which it delegates.
func (i inspection) followRoute(object split.Object, selector split.Selector, objects map[split.Object]*naming) {
	server, problem := i.virtual(object)
	if problem != nil {
		name(objects, object).problem = problem
		return
	}
	found := false
	take := func(holder *virtualServer, all bool) {
		for _, path := range virtualserver.StablePaths(holder.Object, holder.Spec, i.split.Stable) {
			if !all && !selector.Selects(server.Host, path) {
				continue
			}
			named := name(objects, holder.Object)
			if named.server != nil && named.server.Object != object {
				named.problem = holder.Refuse(split.Unsplittable, "serves both %s and %s, and a split is confirmed through one server only. "+
					"Give each a VirtualServerRoute of its own.", named.server.Object, object)
			}
			named.server, named.selectors, found = server, append(named.selectors, split.Selector{Path: path}), true
		}
	}
	take(server, false)
	for _, delegate := range i.leadingToStable() {
		for _, route := range server.Routes {
			if server.attaches(route, delegate) {
				take(delegate, selector.Selects(server.Host, route.Path))
			}
		}
	}
	if !found {
		name(objects, object).problem = object.NoRoute(i.rollout.Name, i.split.Stable, selector, i.backends(server))
	}
}

// leadingToStable returns the VirtualServerRoutes with an upstream for the stable Service. A
// server may have hundreds of others, whose changes are nothing to this Rollout.
func (i inspection) leadingToStable() (delegates []*virtualServer) {
	name := delegatesTopic(i.rollout.Namespace, i.split.Stable)
	i.follow(i.rollout, name)
	for _, candidate := range i.virtuals[split.VirtualServerRoute].Find(name) {
		if delegate, _ := i.virtual(candidate.Object); delegate != nil {
			delegates = append(delegates, delegate)
		}
	}
	return delegates
}

// attaches reports whether NIC serves one of the server's routes with a VirtualServerRoute of its namespace.
func (s *virtualServer) attaches(route virtualserver.Route, delegate *virtualServer) bool {
	sameClass := s.class == "" || delegate.class == "" || s.class == delegate.class
	return s.names(route, delegate.virtualObject) && sameClass && virtualserver.Fits(delegate.Spec, route.Path)
}

// names reports whether one of the server's routes refers to a VirtualServerRoute, of any namespace.
func (s *virtualServer) names(route virtualserver.Route, delegate *virtualObject) bool {
	return delegate.host == s.Host && route.Names(s.Namespace, delegate.Key(), delegate.labels)
}

// backends returns the Services of a server and of the VirtualServerRoutes that serve it.
func (i inspection) backends(server *virtualServer) []string {
	backends := virtualserver.Backends(server.Spec)
	for _, candidate := range i.virtuals[split.VirtualServerRoute].All() {
		for _, route := range server.Routes {
			if candidate.Namespace != server.Namespace || !server.names(route, candidate) {
				continue
			}
			if delegate, _ := i.virtual(candidate.Object); delegate != nil && server.attaches(route, delegate) {
				backends = append(backends, delegate.services...)
			}
		}
	}
	return backends
}
