package virtualserver

import (
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

const (
	internalPrefix = "/internal_location_"
	// matchTimeout bounds a pattern that backtracks without end.
	matchTimeout = 200 * time.Millisecond
)

var internalPaths = []string{internalPrefix + "splits_0_split_0", internalPrefix + "matches_0_match_0", internalPrefix + "matches_0_default"}

// cutModifier takes a route's path apart, as NIC does.
func cutModifier(path string) (modifier, rest string) {
	for _, modifier := range []string{"~*", "~", "^~", "="} {
		if rest, found := strings.CutPrefix(path, modifier); found {
			return modifier, strings.TrimSpace(rest)
		}
	}
	return "", path
}

func isRegex(modifier string) bool { return strings.HasPrefix(modifier, "~") }

// checkPath refuses a path that needs the quotes which NIC adds only to routes
// without splits. NGINX would fail every reload.
func (e *editor) checkPath(route Route) *split.Problem {
	modifier, path := cutModifier(route.Path)
	read, err := nginx.Parse("location " + route.Path + " {}")
	if err != nil || len(read) != 1 || !slices.Equal(read[0].Args, []string{modifier + path}) && !slices.Equal(read[0].Args, []string{modifier, path}) {
		return e.refuse("has the path %.80q, which NIC hands to NGINX without quotes in a route with splits. "+
			`Write it without braces, spaces and semicolons: \d\d for \d{2}, \x20 for a space, \x3b for a semicolon.`, route.Path)
	}
	return nil
}

// checkShadows refuses a regular expression that would take the requests of any split route.
func (e *editor) checkShadows() *split.Problem {
	for _, other := range e.neighbours {
		if modifier, pattern := cutModifier(other.Path); isRegex(modifier) && matches(other.Path, internalPaths...) {
			return e.refuse("shares its server with the path %.80q, which also matches the paths by which NIC splits (%s…). Write it as %.140q.",
				other.Path, internalPrefix, modifier+" ^(?!"+internalPrefix+")"+anchoredRest(pattern))
		}
	}
	return nil
}

// matches reports whether a route's path fits any of some URIs. A pattern is read with the library
// that NIC validates it with.
func matches(path string, uris ...string) bool {
	modifier, pattern := cutModifier(path)
	switch modifier {
	case "=":
		return slices.Contains(uris, pattern)
	case "", "^~":
		return slices.ContainsFunc(uris, func(uri string) bool { return strings.HasPrefix(uri, pattern) })
	case "~*":
		pattern = "(?i)" + pattern
	}
	compiled, err := regexp2.Compile(pattern)
	if err != nil {
		return false // NIC serves nothing of the object, and says why.
	}
	compiled.MatchTimeout = matchTimeout
	return slices.ContainsFunc(uris, func(uri string) bool {
		matched, err := compiled.MatchString(uri)
		return matched || err != nil
	})
}

// anchoredRest returns what must follow a ^ to match as a pattern does.
func anchoredRest(pattern string) string {
	if strings.Contains(pattern, "|") {
		return ".*?(?:" + pattern + ")"
	}
	if rest, anchored := strings.CutPrefix(pattern, "^"); anchored {
		return rest
	}
	return ".*?" + pattern
}
