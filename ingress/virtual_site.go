package ingress

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

// virtualSite works out a Site that is a VirtualServer or a VirtualServerRoute.
// Its companion is a VirtualServer that only answers probes.
type virtualSite struct {
	companion
	user *virtualServer
	// block is the Rollout's block on the object, and escort the live companion.
	// Either may be nil.
	block  *virtualserver.Block
	escort *virtualServer
	// class is that of the VirtualServer through which the routes are reached.
	class string
}

func (i inspection) virtualSite(site *Site, named *naming) {
	s := &virtualSite{companion: i.companionAt(site, split.VirtualServer)}
	var squatted *split.Problem
	if found, _ := i.virtual(s.self); found != nil {
		if squatted = s.adopt(&found.carrier); squatted == nil {
			s.escort = found
		}
	}
	if s.user, site.Problem = i.virtual(site.Object); site.Problem != nil {
		return
	}
	s.of, site.Writer, site.Changed, s.class = &s.user.carrier, s.user.writer, s.user.changed, s.user.IngressClass
	server := s.user
	if named != nil && named.server != nil {
		server, s.class = named.server, cmp.Or(named.server.IngressClass, s.class)
	} else if s.escort != nil {
		s.class = cmp.Or(s.class, s.escort.IngressClass)
	}
	site.file = "vs_" + server.Namespace + "_" + server.Name + ".conf"
	served, unknown := i.fleet(site.Object, s.class, func(replica nic.Replica) int {
		if !servesVirtual(replica, s.class) {
			return 0
		}
		return nic.DefaultPort // NIC's flag for the port does not move VirtualServers.
	})
	site.Fleet, site.replicas = served.replicas, served.ready

	plain, edit := string(virtualserver.Plain(site.Object, s.user.Spec).JSON()), s.edit(server, served.variants)
	if server.Object != site.Object {
		parent := virtualserver.Plain(server.Object, server.Spec)
		plain, edit.Parent = plain+string(parent.JSON()), parent.Routes
	}
	var namesake *split.Problem
	if server.Kind == split.VirtualServer {
		namesake = i.checkNamesake(server, served.replicas)
	}
	s.findBlock()
	s.mend(edit, namesake, unknown == nil && server.Kind == split.VirtualServer)
	site.Problem = cmp.Or(unknown, squatted)
	if named != nil {
		if site.Problem = cmp.Or(named.problem, site.Problem, namesake, i.checkServices()); site.Problem == nil {
			site.Problem = s.place(named, edit, plain)
		}
	}
	if cmp.Or(unknown, squatted) == nil && (site.Live != nil || named != nil && site.Problem == nil) {
		s.prepareProbe()
	}
	s.question(plain)
}

// findBlock offers the removal of the live block.
func (s *virtualSite) findBlock() {
	for _, block := range virtualserver.Blocks(s.site.Object, s.user.Spec) {
		if block.Rollout == s.rollout.Name {
			s.block, s.site.Live, s.site.Rounded = &block, &block.Weights, block.Rounded
		}
	}
	s.site.Remove = s.write("remove block", virtualserver.Strip(s.site.Object, s.user.Spec, s.rollout.Name))
	if s.site.Remove != nil && s.block == nil {
		// Another writer has replaced the routes and left our upstreams.
		s.site.Live = &split.Weights{Total: 1}
		if s.split != nil {
			s.site.Live = new(s.split.Zero())
		}
	}
}

// edit returns what is common to every edit of the object.
func (s *virtualSite) edit(server *virtualServer, settings []nic.Settings) virtualserver.Edit {
	return virtualserver.Edit{
		Object: s.site.Object, Labels: s.user.labels, Retreat: s.split != nil && s.split.Retreat,
		NIC: settings, Around: surroundings{s.inspection, s.site.Object, server},
		Server: server.Name, ServerPolicies: server.Policies, HTTPSnippets: server.HTTPSnippets, ServerSnippets: server.ServerSnippets,
	}
}

// carry makes an edit put a block on.
func (s *virtualSite) carry(edit *virtualserver.Edit, block virtualserver.Block, round bool) {
	edit.Block, edit.Round = block, round
	edit.Port = func(service string, port int32) (int32, *split.Problem) {
		return s.port(block.Stable, service, strconv.Itoa(int(port)))
	}
}

// mend finds whether the live block has become harmful. It also offers the writes
// that bring back an object which NIC has dropped, because another writer has torn the block.
func (s *virtualSite) mend(edit virtualserver.Edit, namesake *split.Problem, settingsKnown bool) {
	if s.block == nil || s.site.Remove == nil {
		return
	}
	s.carry(&edit, *s.block, s.block.Rounded)
	edit.Block.Stamp, edit.Paths = virtualserver.NextStamp(s.user.generation, s.block), virtualserver.BlockPaths(s.site.Object, s.user.Spec, s.rollout.Name)
	mended, problem := edit.Apply(s.user.Spec)
	problem = cmp.Or(problem, namesake)
	switch s.site.Remove.Urgent = virtualserver.Torn(s.site.Object, s.user.Spec, s.rollout.Name); {
	case !s.site.Remove.Urgent:
		s.site.Untenable = settingsKnown && problem != nil && problem.Reason == split.Unsplittable
	case problem == nil:
		s.site.Mend = s.write("mend block", mended)
	default:
		s.site.Mend = s.site.Remove
	}
}

func (s *virtualSite) place(named *naming, edit virtualserver.Edit, plain string) *split.Problem {
	s.carry(&edit, virtualserver.Block{
		Format: virtualserver.Format, Rollout: s.rollout.Name, Since: s.split.Since.UTC(), Weights: s.split.Weights, Release: split.Digest(s.split.Release)[:8],
	}, s.split.Counted)
	for _, selector := range named.selectors {
		edit.Paths = append(edit.Paths, selector.Path)
	}
	edit.Paths = split.Within(s.split.Scope, edit.Paths, virtualserver.BlockPaths(s.site.Object, s.user.Spec, s.rollout.Name))
	for _, path := range edit.Paths {
		s.site.Routes = append(s.site.Routes, named.server.Host+path)
	}
	if s.hostTaken(named.server.Host, &named.server.carrier, s.site.Fleet) {
		return s.lostRoute(named.server.Object, named.server.Host)
	}
	spec, problem := s.contest(edit)
	if problem != nil {
		return problem
	}
	if s.split.Moved() == 0 && s.site.Live == nil {
		if s.split.Settled || !virtualserver.Leaks(edit.Object, spec, s.split.Weights, edit.Paths) {
			edit.Block.Stamp = virtualserver.NextStamp(s.user.generation, s.block)
			if inert, problem := edit.Apply(spec); problem == nil && s.live != nil && !s.split.Settled {
				s.site.Fence = s.write("write block", inert)
			}
			// Nothing is to be written yet, but a refusal is better heard now.
			edit.Block.Destinations = []split.Destination{{Service: s.split.Destinations[0].Service, Weight: s.split.Total}}
			_, problem = edit.Apply(spec)
			return problem
		}
		s.site.Leaks = true
	}
	s.site.NewUpstreams = s.site.Live == nil && s.split.Moved() > 0 // The probe must work before traffic moves.
	s.site.Inputs = fingerprint(s.site.replicas, plain, fmt.Sprint(edit.Block, edit.Paths, edit.NIC))
	stamps := []uint8{virtualserver.NextStamp(s.user.generation, s.block)}
	if s.block != nil {
		stamps = slices.Insert(stamps, 0, s.block.Stamp) // It stays, if nothing else changes.
	}
	for _, edit.Block.Stamp = range stamps {
		wanted, problem := edit.Apply(spec)
		if problem != nil {
			return problem
		}
		if s.site.Place = s.write("write block", wanted); s.site.Place == nil {
			break
		}
	}
	return nil
}

// contest returns the spec less the blocks of younger Rollouts on the same routes.
func (s *virtualSite) contest(edit virtualserver.Edit) (virtualserver.Spec, *split.Problem) {
	spec := s.user.Spec
	for _, other := range virtualserver.Blocks(edit.Object, spec) {
		switch {
		case other.Rollout == s.rollout.Name && other.Format != virtualserver.Format:
			return spec, edit.Object.Refuse(split.BlockUnreadable, "has a block of format %d, and this release reads %d. Upgrade nic-rollouts.",
				other.Format, virtualserver.Format)
		case other.Rollout == s.rollout.Name || other.Stable != s.split.Stable || s.split.Moved() == 0 || !edit.Overlaps(spec, other):
		case split.Older(other.Since, other.Rollout, edit.Block.Since, edit.Block.Rollout):
			return spec, s.taken(edit.Object, other.Rollout)
		default:
			spec = virtualserver.Strip(edit.Object, spec, other.Rollout)
		}
	}
	return spec, nil
}

// write returns the write that gives the object a spec, or nil if it has it.
func (s *virtualSite) write(action string, spec virtualserver.Spec) *Write {
	if virtualserver.Equivalent(spec, s.user.Spec) {
		return nil
	}
	lists := virtualserver.Spec{Upstreams: spec.Upstreams, Routes: spec.Routes, Subroutes: spec.Subroutes}
	return patchWrite(action, s.of, patch{Spec: lists.JSON()})
}

func (s *virtualSite) host() string {
	if s.escort != nil && hostLabel(s.escort.Host) != "" {
		return s.escort.Host
	}
	return split.CompanionHost(s.label())
}

func (s *virtualSite) prepareProbe() {
	state, _ := virtualserver.Probe(s.site.Object, s.rollout.Name)
	token := s.token(s.class)
	answer := func(path string, code int, body string) virtualserver.Route {
		return virtualserver.Route{Path: path, Choice: virtualserver.Choice{
			Action: &virtualserver.Action{Return: &virtualserver.Return{Code: &code, Body: body}},
		}}
	}
	saying := func(notFound string) virtualserver.Spec {
		return virtualserver.Spec{IngressClass: s.class, Host: s.host(), Routes: []virtualserver.Route{
			answer("=/"+token, http.StatusOK, s.proof(token)+" ${pid} "+state),
			answer("/", http.StatusNotFound, notFound),
		}}
	}
	// NIC ignores a VirtualServer's annotations, so a nudge switches between two specs.
	spec, nudged := saying("not found"), saying("Not found")
	if s.escort != nil {
		if virtualserver.Equivalent(s.escort.Spec, nudged) {
			spec, nudged = nudged, spec
		}
		s.site.Nudge = patchWrite("nudge companion", s.live, patch{Spec: nudged.JSON()})
	}
	s.prepare(manifestOf(s.self, s.metadata(token), spec.JSON()), s.escort != nil && virtualserver.Equivalent(s.escort.Spec, spec))
}

// question asks for the live block's stamp, or for the absence of any block. It
// is asked anew whenever the user's own part of the spec, or of its server's, changes.
func (s *virtualSite) question(plain string) {
	var stamp uint8
	if s.block != nil {
		stamp = s.block.Stamp
	}
	_, query := virtualserver.Probe(s.site.Object, s.rollout.Name)
	s.ask(s.host(), "?"+query, virtualserver.ProbeAnswer(stamp), split.Digest(plain, fmt.Sprint(stamp)))
}
