package history

import (
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
)

func (c *checker) reloads() {
	for _, reload := range c.Reloads {
		caused := func(f Fault) bool {
			return f.FailsReloads && f.Namespace == reload.Namespace && f.overlaps(reload.Period)
		}
		switch {
		case reload.Failed && !slices.ContainsFunc(c.Faults, caused):
			c.violate(NICUnbroken, reload.To, "%s failed to reload", reload.Replica)
		case c.Rest.holds(reload.From):
			c.violate(QuietAtRest, reload.To, "%s reloaded at rest", reload.Replica)
		}
	}
}

// Stirs reports whether a request is the product's, and more than keeping its Lease and its watches.
func Stirs(request apiproxy.Request) bool {
	return (request.Client == apiproxy.Plugin || request.Client == apiproxy.Controller) &&
		request.Resource != "leases" && request.Verb != "watch"
}

func (c *checker) requests() {
	for _, request := range c.Requests {
		switch {
		case !Stirs(request):
		case request.IsWrite() && !c.entitled(request):
			c.violate(TenantGainsNothing, request.Time, "a write to an object that no release calls for: %s", request)
		case c.Rest.holds(request.Time):
			c.violate(QuietAtRest, request.Time, "a request at rest: %s", request)
		}
	}
}

// entitled reports whether a write is to something of a Rollout's. Only the controller may write to a
// route or a companion, and only to those of a Rollout that has had a release.
func (c *checker) entitled(write apiproxy.Request) bool {
	return slices.ContainsFunc(c.Rollouts, func(r *Rollout) bool {
		if write.Namespace != r.Namespace {
			return false
		}
		switch write.Resource {
		case "events":
			return true
		case "rollouts":
			return write.Name == r.Name
		case "configmaps":
			return write.Verb == "create" || write.Name == r.Name+"-traffic-journal"
		case "ingresses", "virtualservers", "virtualserverroutes":
			return write.Client == apiproxy.Controller && slices.ContainsFunc(r.Status, func(s Status) bool { return s.Releasing }) &&
				(write.Verb == "create" || write.Name == r.Name && write.Verb == "patch" || strings.HasPrefix(write.Name, r.Name+"-nic-rollouts-"))
		default:
			return false
		}
	})
}
