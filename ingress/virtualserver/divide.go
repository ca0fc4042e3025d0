package virtualserver

import (
	"slices"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// whole is the sum of the weights in splits.
const whole = 100

// divide divides each share that leads to stable. It returns the matches that
// must go before the choice, to keep clients with a session on their version.
func (e *editor) divide(choice *Choice, conditions []Condition) ([]Match, *split.Problem) {
	shares := choice.shares()
	e.gather(shares)
	first := e.index(shares, e.Block.Stable)
	if first < 0 || e.Block.Moved() == 0 {
		return nil, nil
	}
	extra := make([][]Share, len(shares))
	var versions []*Action
	for i, original := range slices.Clone(shares) {
		if !e.leadsTo(original.Action, e.Block.Stable) {
			continue
		}
		actions := []*Action{original.Action}
		for _, destination := range e.Block.Destinations {
			part, problem := e.part(original.weight(), destination)
			if problem != nil {
				return nil, problem
			}
			if part == 0 {
				continue
			}
			shares[i].weigh(shares[i].weight() - part)
			model := original.Action
			// Strip gives all of the user's own share to the first for stable, and cannot unset a weight.
			if own := e.index(shares, destination.Service); own >= 0 && i == first && shares[own].Weight != nil {
				// Clients still hold the user's own cookie from earlier releases, so it cannot tell this one's.
				if model = shares[own].Action; original.weight() < whole || !e.hasCookie(original.Action) || !e.hasCookie(model) {
					shares[own].weigh(part)
					actions = append(actions, model)
					continue
				}
			}
			action, problem := e.derive(model, destination.Service)
			if problem != nil {
				return nil, problem
			}
			extra[i], actions = append(extra[i], Share{Weight: &part, Action: action}), append(actions, action)
		}
		// Next to other shares, a cookie would take requests from those too.
		if original.weight() == whole {
			versions = actions
		}
	}
	var divided []Share
	for i := range shares {
		divided = append(append(divided, shares[i]), extra[i]...)
	}
	if len(divided) > 1 {
		*choice = Choice{Splits: divided}
	}
	return e.stick(versions, conditions)
}

// part returns a destination's part of a share, in whole percent.
func (e *editor) part(share int64, destination split.Destination) (int64, *split.Problem) {
	scaled := share * int64(destination.Weight)
	inexact := scaled%int64(e.Block.Total) != 0
	if inexact && !e.Round {
		return 0, e.refuse("can split by whole percent only, and a weight of %d in %d comes to %.4g percent of a route. "+
			"Use weights that come to whole percent, or an Ingress.", destination.Weight, e.Block.Total, float64(scaled)/float64(e.Block.Total))
	}
	e.Block.Rounded = e.Block.Rounded || inexact
	return scaled / int64(e.Block.Total), nil
}

// derive returns an action with a copy of its upstream that leads to a Service, and adds that copy.
func (e *editor) derive(action *Action, service string) (*Action, *split.Problem) {
	upstream, _ := e.spec.upstream(action.upstream())
	if !e.leadsTo(action, service) {
		if len(upstream.Subselector) > 0 {
			return nil, e.refuse("has a subselector on upstream %q, which may match none of a new version's pods. "+
				"Remove it: Argo already has each Service select one version.", upstream.Name)
		}
		var problem *split.Problem
		if upstream.Port, problem = e.Port(service, upstream.Port); problem != nil {
			return nil, problem
		}
	}
	version := split.Digest(service, e.Block.Release)
	upstream.Name, upstream.Service = e.id.copyPrefix(upstream.Name)+version[:8], service
	if name := upstream.cookie(); name != "" {
		// The name of the cookie tells the version.
		cookie := *upstream.SessionCookie
		cookie.Name = new(name + "_" + version[:6])
		upstream.SessionCookie = &cookie
	}
	if !e.adds(upstream) {
		e.added = append(e.added, upstream)
	}
	return action.to(upstream.Name), nil
}
