package ingress

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress/model"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/probe"
	"github.com/nic-rollouts/nic-rollouts/ingress/snippet"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// ingressSite works out a Site that is an Ingress.
type ingressSite struct {
	companion
	in     model.Ingress
	region snippet.Region
	// block is the Rollout's block on the Ingress, or nil.
	block *snippet.Block
	// escort is the live companion, or nil.
	escort *networkingv1.Ingress
}

func (i inspection) ingressSite(site *Site, named *naming) {
	s := &ingressSite{companion: i.companionAt(site, split.Ingress)}
	var squatted *split.Problem
	if found := i.ingresses.Get(s.self.Key()); found != nil {
		if squatted = s.adopt(&found.carrier); squatted == nil {
			s.escort = found.Ingress
		}
	}
	user := i.ingresses.Get(site.Object.Key())
	if user == nil {
		site.Problem = i.notFound(site.Object)
		return
	}
	s.of, site.Writer, site.Changed = &user.carrier, user.writer, user.changed
	var err error
	if s.region, err = snippet.Read(user.Ingress); err != nil {
		site.Retire = nil // Whatever is there may rely on the companion.
		site.Untenable = true
		site.Problem = site.Object.Refuse(split.BlockUnreadable, "has a region of nic-rollouts in its annotation %s, but %v. Apply the Ingress's manifest again, or remove the region by hand.",
			model.LocationSnippets, err)
		return
	}
	unknown := s.surround(user.Ingress)
	disabled := s.snippetsDisabled()
	site.Problem = cmp.Or(unknown, disabled, squatted)

	var blocks []snippet.Block
	if s.block = s.region.Block(i.rollout.Name); s.block != nil {
		blocks = append(blocks, *s.block)
		// Where it is in doubt what the block displaces, it may be hiding an access rule.
		s.maintain(unknown == nil, disabled != nil || unknown != nil && unknown.Reason == split.Unsplittable)
	}
	if named != nil && site.Problem == nil {
		var wanted snippet.Block
		if wanted, site.Problem = s.place(named.selectors); site.Problem == nil {
			blocks = append(blocks, wanted)
		}
	}
	if len(blocks) > 0 && cmp.Or(unknown, squatted) == nil { // Replicas with snippets confirm a removal through it.
		s.prepareFor(blocks)
	}
	s.question()
}

// surround finds what NIC takes into account beside the Ingress itself.
func (s *ingressSite) surround(ingress *networkingv1.Ingress) *split.Problem {
	class := model.Class(ingress)
	served, problem := s.fleet(s.site.Object, class, func(replica nic.Replica) int {
		if replica.Class != class {
			return 0
		}
		return replica.HTTPPort
	})
	s.in = model.Ingress{Ingress: ingress, NIC: served.settings, Replicas: served.replicas}
	s.site.Fleet = served.replicas
	// A replica without snippets can have loaded no block, and has no companion to say so.
	s.site.replicas = slices.DeleteFunc(served.ready, func(ready probe.Replica) bool {
		return slices.ContainsFunc(served.replicas, func(r nic.Replica) bool { return r.Run == ready.Run && !r.Snippets })
	})
	if model.IsMinion(ingress) {
		problem = cmp.Or(problem, s.findMaster())
	}
	server := cmp.Or(s.in.Master, ingress)
	s.site.file = server.Namespace + "-" + server.Name + ".conf"
	for _, name := range slices.Concat(model.PolicyNames(ingress), model.PolicyNames(server)) {
		var key types.NamespacedName
		key.Namespace, key.Name, _ = strings.Cut(name, "/")
		s.in.CORS = s.policy(key).CORS || s.in.CORS
	}
	return problem
}

func (s *ingressSite) snippetsDisabled() *split.Problem {
	for _, replica := range s.in.Replicas {
		if !replica.Snippets {
			return s.site.Object.Refuse(split.SnippetsDisabled, "is served by NIC pod %s, which runs without -enable-snippets and would drop an Ingress that is split. "+
				"Add that flag (Helm: controller.enableSnippets=true), or use a VirtualServer.", replica.NamespacedName)
		}
	}
	return nil
}

// maintain offers the writes that keep or remove the live block.
func (s *ingressSite) maintain(surroundingsKnown, harmful bool) {
	s.site.Live = new(s.block.Weights())
	rest := s.region.Without(s.rollout.Name)
	if !surroundingsKnown || harmful {
		rest.Blocks = nil // They could not be written again, or must go as well.
	}
	s.site.Remove, _ = s.write("remove block", rest)
	if len(rest.Blocks) > 0 {
		s.site.RemoveAll = s.removeAll
	}
	var problem *split.Problem
	if surroundingsKnown && !harmful {
		s.site.Mend, problem = s.write("mend block", s.region)
	}
	s.site.Untenable = harmful || problem != nil
}

func (s *ingressSite) removeAll() *Write {
	write, _ := s.write("remove block", snippet.Region{Own: s.region.Own})
	return write
}

// place offers the write that makes the block carry the split.
func (s *ingressSite) place(selectors []split.Selector) (snippet.Block, *split.Problem) {
	wanted, problem := s.blockFor(selectors)
	if problem != nil {
		return wanted, problem
	}
	region, locations := s.region, s.in.Locations()
	for _, other := range s.region.Without(s.rollout.Name).Blocks {
		if wanted.Weights().Moved() > 0 && slices.ContainsFunc(locations, func(l model.Location) bool { return wanted.Takes(l) && other.Takes(l) }) {
			if split.Older(other.Since, other.Rollout, wanted.Since, wanted.Rollout) {
				return wanted, s.taken(s.site.Object, other.Rollout)
			}
			region = region.Without(other.Rollout)
		}
	}
	if wanted.Weights().Moved() == 0 && s.block == nil {
		if s.live != nil {
			s.site.Fence, _ = s.write("write block", region.With(wanted))
		}
		// Nothing is to be written yet, but a refusal is better heard now.
		trial := wanted
		trial.Destinations = slices.Clone(wanted.Destinations)
		trial.Total, trial.Destinations[0].Weight = max(trial.Total, 2), 1
		_, problem = snippet.Render(s.in, snippet.Region{Own: region.Own}.With(trial))
		return wanted, problem
	}
	s.site.NewUpstreams = s.block == nil || slices.ContainsFunc(backendsOf(wanted), func(b backend) bool { return !slices.Contains(backendsOf(*s.block), b) })
	if s.site.Place, problem = s.write("write block", region.With(wanted)); problem == nil {
		wanted.Nonce = ""
		s.site.Inputs = s.inputs(wanted)
	}
	return wanted, problem
}

func (s *ingressSite) inputs(block snippet.Block) string {
	parts := []string{fmt.Sprint(block), snippet.Stamp(s.in, s.region, block), fmt.Sprint(s.in.NIC)}
	for _, related := range s.in.Minions { // They share one file, so the fault may be theirs.
		if related != s.in.Ingress {
			parts = append(parts, fmt.Sprint(related.Generation, related.Annotations))
		}
	}
	if s.in.Master != nil {
		parts = append(parts, fmt.Sprint(s.in.Master.Annotations))
	}
	return fingerprint(s.site.replicas, parts...)
}

func (s *ingressSite) blockFor(selectors []split.Selector) (snippet.Block, *split.Problem) {
	if s.block != nil {
		locations := s.in.Locations()
		selectors = split.Within(s.split.Scope, selectors, slices.DeleteFunc(slices.Clone(s.block.Selectors), func(live split.Selector) bool {
			return !slices.ContainsFunc(locations, func(l model.Location) bool { return l.Service == s.split.Stable && live.Selects(l.Host, l.Path) })
		}))
	}
	block := snippet.Block{Selectors: selectors, Header: snippet.Header{
		Rollout: s.rollout.Name, Since: s.split.Since.UTC(), Stable: s.split.Stable, Total: s.split.Total, Companion: s.hostLabel(),
	}}
	if model.IsMaster(s.in.Ingress) {
		return block, s.site.Object.Refuse(split.NoRouteToStable, "is a master and has no paths. Name the minion in Rollout %s instead.", s.rollout)
	}
	if problem := cmp.Or(snippet.CheckSelectors(s.in, block), s.checkServices(), s.checkClaims(block)); problem != nil {
		return block, problem
	}
	var ports []string
	for _, location := range s.in.Locations() {
		if block.Takes(location) {
			s.site.Routes = append(s.site.Routes, location.Host+location.Path)
			ports = append(ports, location.Port)
		}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	for _, destination := range s.split.Destinations {
		mapped := snippet.Destination{Service: destination.Service, Weight: destination.Weight}
		for _, port := range ports {
			number, problem := s.port(s.split.Stable, destination.Service, port)
			if problem != nil {
				return block, problem
			}
			mapped.Ports = append(mapped.Ports, snippet.Port{Stable: port, Number: number})
		}
		block.Destinations = append(block.Destinations, mapped)
	}
	if s.block != nil {
		if block.Nonce = s.block.Nonce; reflect.DeepEqual(block, *s.block) {
			return block, nil
		}
	}
	block.Nonce = split.Digest(string(s.of.uid), s.of.version)
	return block, nil
}

// write returns the write that makes the annotation hold a region, or nil if it
// does. Another Rollout's block is left out if it can no longer be written: that
// Rollout is told of the same change, and will mend it or report why not.
func (s *ingressSite) write(action string, region snippet.Region) (*Write, *split.Problem) {
	text, problem := snippet.Render(s.in, region)
	if problem != nil {
		for _, other := range region.Without(s.rollout.Name).Blocks {
			if _, unfit := snippet.Render(s.in, snippet.Region{Own: region.Own}.With(other)); unfit != nil {
				region = region.Without(other.Rollout)
			}
		}
		if text, problem = snippet.Render(s.in, region); problem != nil {
			return nil, problem
		}
	}
	if current, ok := s.in.Annotations[model.LocationSnippets]; ok == (text != nil) && (!ok || current == *text) {
		return nil, nil
	}
	write := patchWrite(action, s.of, patch{Metadata: patchMetadata{Annotations: map[string]*string{model.LocationSnippets: text}}})
	for _, other := range s.region.Without(s.rollout.Name).Blocks {
		if region.Block(other.Rollout) == nil {
			write.Displaces = append(write.Displaces, other.Rollout)
		}
	}
	return write, nil
}
