package ingress

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/probe"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// Site is one object that carries routes of a split or still bears its block,
// with the writes that could be made there. A nil write is not needed, or not
// possible.
type Site struct {
	Object split.Object
	// Named is set if the split has routes here, and Problem if it cannot be made.
	Named   bool
	Problem *split.Problem
	// Fleet holds the NIC replicas that serve the object, ready or not.
	Fleet []nic.Replica
	// Routes names the routes that the split takes, as host and path.
	Routes []string

	// Live holds the weights of the block that is on the object, if one is.
	Live *split.Weights
	// Untenable is set if that block does harm and cannot be mended.
	Untenable bool
	// Rounded is set if that block gives a destination less than its weight.
	Rounded bool
	// Leaks is set if, with no block, the user's own configuration sends traffic to
	// a destination that is to get none. Place stops that.
	Leaks        bool
	HasCompanion bool
	// NewUpstreams is set if Place relies on more of the companion than Live does.
	NewUpstreams bool

	// Prepare creates or updates the companion, for Live and for Place.
	Prepare *Write
	// Place makes the block carry the split. Mend keeps its weights, and fits it
	// to the object as that is now. Remove takes it off.
	Place, Mend, Remove *Write
	// RemoveAll is set where Remove would write other Rollouts' blocks again. It works
	// out the write that takes those off too, which the controller never needs.
	RemoveAll func() *Write
	// Fence puts on a block with no weight, where there is none and an earlier leader has
	// left a companion. That voids a first block which that leader has yet to deliver.
	Fence *Write
	// Inherited is set if an earlier leader was the last to write the companion.
	Inherited bool
	// Retire deletes the companion.
	Retire *Write
	// Nudge makes NIC reload, and say so if it cannot.
	Nudge *Write

	// Inputs changes with anything that could make NIC accept what it has refused.
	Inputs string
	// Writer is the last field manager other than ours to change the object.
	Writer string
	// Changed is the second of the object's last change, or zero.
	Changed time.Time

	replicas []probe.Replica
	// companion asks whether the companion is loaded, and block whether the block
	// is as on the object: that very one, or none.
	companion, block probe.Question
	// file is the name of the file in which NIC puts the block.
	file string
	// reporters are the objects on which NIC reports that it cannot load the file.
	reporters []split.Object
}

// inspection is one call of Inspect.
type inspection struct {
	*View
	rollout types.NamespacedName
	// split is nil if there is only what exists to look at.
	split *split.Split
	term  string
}

// naming is what a split asks of one object.
type naming struct {
	selectors []split.Selector
	problem   *split.Problem
	// server is the VirtualServer through which the object is reached.
	server *virtualServer
}

// Inspect returns the sites of a Rollout in a fixed order: those that its split
// names, if it has one, and those that bear its block or companion. term marks
// the companions that the caller is about to rely on as its own.
func (v *View) Inspect(rollout types.NamespacedName, wanted *split.Split, term string) []Site {
	i := inspection{v, rollout, wanted, term}
	objects := map[split.Object]*naming{}
	for _, object := range i.bearers() {
		objects[object] = nil
	}
	if wanted != nil {
		for _, route := range wanted.Routes {
			object := split.Object{Kind: route.Kind, Namespace: rollout.Namespace, Name: route.Name}
			switch object.Kind {
			case split.Ingress:
				name(objects, object).selectors = append(name(objects, object).selectors, route.Selector)
			case split.VirtualServer:
				i.followRoute(object, route.Selector, objects)
			default:
				name(objects, object).problem = object.Refuse(split.RouteNotFound, "is of no kind that a Rollout can name. Name an Ingress or a VirtualServer.")
			}
		}
	}
	sites := make([]Site, 0, len(objects))
	for _, object := range slices.SortedFunc(maps.Keys(objects), compareObjects) {
		site := Site{Object: object, Named: objects[object] != nil}
		i.follow(rollout, topic(object.Kind, object.Namespace, object.Name))
		switch object.Kind {
		case split.Ingress:
			i.ingressSite(&site, objects[object])
		case split.VirtualServer, split.VirtualServerRoute:
			i.virtualSite(&site, objects[object])
		default:
			site.Problem = i.notFound(object)
		}
		sites = append(sites, site)
	}
	return sites
}

func name(objects map[split.Object]*naming, object split.Object) *naming {
	if objects[object] == nil {
		objects[object] = &naming{}
	}
	return objects[object]
}

func compareObjects(a, b split.Object) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// bearers returns the objects that bear a block or have a companion of the Rollout.
func (i inspection) bearers() []split.Object {
	var carriers []carrier
	for _, object := range i.ingresses.Find(rolloutTopic(i.rollout)) {
		carriers = append(carriers, object.carrier)
	}
	for _, virtuals := range i.virtuals {
		for _, object := range virtuals.Find(rolloutTopic(i.rollout)) {
			carriers = append(carriers, object.carrier)
		}
	}
	objects := make([]split.Object, len(carriers))
	for n, found := range carriers {
		if objects[n] = found.Object; found.companion != nil {
			objects[n] = found.companion.of
		}
	}
	return objects
}

func (i inspection) notFound(object split.Object) *split.Problem {
	return object.Refuse(split.RouteNotFound, "does not exist. Create it, or correct its name in Rollout %s.", i.rollout)
}

func (i inspection) taken(object split.Object, by string) *split.Problem {
	return object.Refuse(split.RouteTaken, "has a route that the older Rollout %s/%s is splitting too. Give Rollout %s a stable Service of its own, or wait for that release to end.",
		object.Namespace, by, i.rollout)
}

func (i inspection) policy(name types.NamespacedName) virtualserver.Policy {
	i.follow(i.rollout, topic("Policy", name.Namespace, name.Name))
	return ptr.Deref(i.policies.Get(name), virtualserver.Policy{})
}

// checkServices refuses a split of which a Service is missing.
func (i inspection) checkServices() *split.Problem {
	for _, name := range i.split.Services() {
		if _, problem := i.service(name); problem != nil {
			return problem
		}
	}
	return nil
}

// fingerprint sums up a site's configuration and the replicas that load it.
func fingerprint(replicas []probe.Replica, parts ...string) string {
	for _, replica := range replicas {
		parts = append(parts, replica.Run)
	}
	return split.Digest(parts...)
}
