package virtualserver

import (
	"regexp"
	"slices"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// cookieName is what NIC accepts in a condition.
var cookieName = regexp.MustCompile(`^\w+$`)

// cookie returns the name of the upstream's session cookie, or "".
func (u Upstream) cookie() string {
	if u.SessionCookie == nil || u.SessionCookie.Enable == nil || !*u.SessionCookie.Enable {
		return ""
	}
	return text(u.SessionCookie.Name)
}

func (e *editor) hasCookie(action *Action) bool {
	upstream, _ := e.spec.upstream(action.upstream())
	return upstream.cookie() != ""
}

// stick returns matches that send a client back to the version whose session
// cookie it has, so that the weights divide new sessions. versions holds the
// stable action first. In a retreat the weights divide every request.
func (e *editor) stick(versions []*Action, conditions []Condition) ([]Match, *split.Problem) {
	if len(versions) == 0 {
		return nil, nil
	}
	all := Spec{Upstreams: slices.Concat(e.spec.Upstreams, e.added)}
	stable, _ := all.upstream(versions[0].upstream())
	if stable.cookie() == "" || e.Retreat || e.Block.Moved() == int64(e.Block.Total) {
		return nil, nil
	}
	var matches []Match
	for _, action := range slices.Backward(versions) {
		upstream, _ := all.upstream(action.upstream())
		name := upstream.cookie()
		if !cookieName.MatchString(name) {
			return nil, e.refuse("has the session cookie %.40q on upstream %q, by which a split cannot tell a client's version. "+
				"Give each version's upstream a sessionCookie, named with letters, digits and underscores.", name, upstream.Name)
		}
		matches = append(matches, e.id.match(action, append(slices.Clone(conditions), Condition{Cookie: &name, Value: new("~.")})...))
	}
	return matches, nil
}
