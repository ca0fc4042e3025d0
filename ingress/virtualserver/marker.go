package virtualserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// Format is the version of a marker's text.
const Format = 1

const (
	markerPrefix = "(?#nic-rollouts "
	// maxSplitRoutes keeps a marker within the 4,096 bytes that NGINX allows an argument.
	maxSplitRoutes = 256
)

// Block says whose a block is and what it does.
type Block struct {
	Format  int       `json:"format"`
	Rollout string    `json:"rollout"`
	Since   time.Time `json:"since"`
	split.Weights
	// Release is a digest of split.Split's. It is in the names of the block's upstreams and cookies,
	// so that neither a cache nor a client takes this canary for an earlier one.
	Release string `json:"release,omitempty"`
	// Stamp differs from those of the 254 writes before. It is never 0.
	Stamp uint8 `json:"stamp"`
	// Rounded is set if some route gives a destination less than its weight.
	Rounded bool `json:"rounded,omitempty"`
}

func (b Block) sound() bool {
	return b.Total > 0 && b.Moved() <= int64(b.Total) &&
		!slices.ContainsFunc(b.Destinations, func(d split.Destination) bool { return d.Weight < 0 })
}

// marker is the one part that every block has. It lies behind a regular expression
// that no request meets, whose groups define the stamp.
type marker struct {
	Block
	// Routes holds a digest of each path that the block takes, with spaces between.
	Routes string `json:"routes"`
	// Alike is set if another route happens to have the block's weights.
	Alike bool `json:"alike,omitempty"`
}

func pathDigest(path string) string { return split.Digest(path)[:8] }

// mark adds the marker for some routes of a spec.
func (e *editor) mark(spec *Spec, taken []*Route) {
	digests := make([]string, len(taken))
	for i, route := range taken {
		digests[i] = pathDigest(route.Path)
	}
	alike := slices.ContainsFunc(e.spec.AllRoutes(), func(route Route) bool { return !e.taken.Has(route.Path) && e.weighed(route) })
	fields, _ := json.Marshal(marker{e.Block, strings.Join(digests, " "), alike}) //nolint:errchkjson // Since came from JSON or from the API.
	// NIC puts this text in double quotes as it is.
	comment, groups := markerPrefix+strings.ReplaceAll(string(fields), `"`, "'")+")", e.id.groups(e.Block.Stamp)
	answer := func(body string) Choice {
		return Choice{Action: &Action{Return: &Return{Code: new(http.StatusNotFound), Body: body}}}
	}
	if spec.Subroutes == nil {
		// Every URI starts with a slash, so PCRE gives up at the first byte. NIC 4
		// writes this path without quotes, so the text cannot be part of it.
		spec.Routes = append(spec.Routes, Route{Path: e.id.path("^nic-rollouts" + groups), Choice: answer(comment)})
		return
	}
	// NIC lets a VirtualServerRoute have no such path. A match serves too, at the cost of
	// two maps. Clients can ask its location for the answer, so the text is in the pattern.
	taken[0].Matches = append(taken[0].Matches,
		Match{Conditions: []Condition{{Argument: new(e.id.tag()), Value: new("~(?!)" + groups + comment)}}, Choice: answer("not found")})
}

// markers returns the markers in an object's spec, one for each Rollout.
func markers(object split.Object, spec Spec) (found []marker) {
	read := func(tag, holder string) {
		var m marker
		_, comment, marked := strings.Cut(holder, markerPrefix)
		fields, _, _ := strings.Cut(comment, ")")
		if marked && json.Unmarshal([]byte(strings.ReplaceAll(fields, "'", `"`)), &m) == nil && m.sound() && idOf(object, m.Rollout).tag() == tag &&
			!slices.ContainsFunc(found, func(earlier marker) bool { return earlier.Rollout == m.Rollout }) {
			found = append(found, m)
		}
	}
	for _, route := range spec.AllRoutes() {
		if route.Action != nil && route.Action.Return != nil {
			read(route.tag(), route.Action.Return.Body)
		}
		for _, match := range route.Matches {
			if len(match.Conditions) == 1 {
				read(match.tag(), text(match.Conditions[0].Value))
			}
		}
	}
	return found
}

// paths returns those of the routes that the block takes. If some are gone, they may
// have been renamed, and are then known by their splits.
func (m marker) paths(object split.Object, spec Spec) []string {
	listed := sets.New(strings.Fields(m.Routes)...)
	lists := func(route Route) bool { return listed.Has(pathDigest(route.Path)) }
	if found := spec.paths(lists); len(found) >= listed.Len() {
		return found
	}
	block, sides := idOf(object, m.Rollout), sides{object, spec, m.Weights}
	derived := func(share Share) bool { return block.hasUpstream(share.Action.upstream()) }
	return spec.paths(func(route Route) bool {
		return lists(route) || !m.Alike && sides.weighed(route) ||
			slices.ContainsFunc(route.choices(), func(c *Choice) bool { return slices.ContainsFunc(c.Splits, derived) })
	})
}

// markerOf returns a Rollout's marker, which takes no route if there is none.
func markerOf(object split.Object, spec Spec, rollout string) marker {
	for _, m := range markers(object, spec) {
		if m.Rollout == rollout {
			return m
		}
	}
	return marker{}
}

// Blocks returns the blocks whose markers are in an object's spec.
func Blocks(object split.Object, spec Spec) (blocks []Block) {
	for _, m := range markers(object, spec) {
		blocks = append(blocks, m.Block)
	}
	return blocks
}
