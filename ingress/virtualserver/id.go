package virtualserver

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// These start the names of a block's upstreams, and the tag on its matches and routes.
const (
	upstreamPrefix = "nic-rollouts-"
	tagPrefix      = "nic_rollouts_"
)

var taggedPath = regexp.MustCompile(`\(\?#(` + tagPrefix + `\w+)\)$`)

// id names the parts of one Rollout's block in one object.
type id string

func idOf(object split.Object, rollout string) id { return id(split.ID(object, rollout)) }

func (i id) upstreamPrefix() string { return upstreamPrefix + string(i[:8]) + "-" }
func (i id) tag() string            { return tagPrefix + string(i[:8]) }

// copyPrefix starts the names of the block's copies of an upstream.
func (i id) copyPrefix(upstream string) string {
	return i.upstreamPrefix() + split.Digest(upstream)[:8] + "-"
}

// path returns the path of a route of the block's. The tag is a comment in it,
// which also keeps it from being a duplicate.
func (i id) path(pattern string) string { return "~" + pattern + "(?#" + i.tag() + ")" }

// match returns a match of the block's. Its last condition always holds, and bears the tag.
func (i id) match(action *Action, conditions ...Condition) Match {
	tag := Condition{Argument: new(i.tag()), Value: new("!~(?!)")}
	return Match{Conditions: append(slices.Clone(conditions), tag), Choice: Choice{Action: action}}
}

func (i id) hasUpstream(name string) bool { return strings.HasPrefix(name, i.upstreamPrefix()) }
func (i id) hasMatch(match Match) bool    { return match.tag() == i.tag() }
func (i id) hasRoute(route Route) bool    { return route.tag() == i.tag() }

// tag returns the argument by which a match is some block's, or "".
func (m Match) tag() string {
	for _, condition := range m.Conditions {
		if argument := text(condition.Argument); strings.HasPrefix(argument, tagPrefix) {
			return argument
		}
	}
	return ""
}

// tag returns the comment by which a whole route is some block's, or "".
func (r Route) tag() string {
	if found := taggedPath.FindStringSubmatch(r.Path); found != nil {
		return found[1]
	}
	return ""
}

func (r Route) added() bool { return r.tag() != "" }
