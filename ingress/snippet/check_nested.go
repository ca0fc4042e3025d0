package snippet

import (
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/nic-rollouts/nic-rollouts/ingress/model"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

var (
	safeTarget    = regexp.MustCompile(`^/[^\x00-\x20\x7f"'\\;{}]*$`)
	regexLocation = regexp.MustCompile(`\blocation\s+["']?~`)
)

// checkNested refuses what a nested location would break or bypass.
func (r *renderer) checkNested() *split.Problem {
	const (
		useRegex   = "Set the annotation " + model.PathRegex + ": case_sensitive, with pathType ImplementationSpecific, and list longer paths first: the first match then wins."
		useSnippet = "Replace the annotation with " + model.LocationSnippets + `: rewrite "PATH" %s break;`
	)
	target := r.in.RewriteTarget()
	switch {
	case !safeTarget.MatchString(target):
		return r.refuse("has the %s %.80q, with a space, quote, brace or semicolon. Remove that character.", model.RewriteTarget, target)
	case r.in.Master != nil && len(model.PolicyNames(r.in.Ingress)) > 0:
		return r.refuse("is a minion with both Policies and %s, and a split would serve it while a Policy is invalid. "+
			"Move the Policies to the master. Or: "+useSnippet, model.RewriteTarget, target)
	case has(r.script.settings, "location"):
		return r.refuse("has both %s and a location in its location snippets. Make that location a path of the Ingress.", model.RewriteTarget)
	}
	besideRegex := r.hostHasRegexLocation()
	for _, location := range r.locations {
		if problem := r.checkPath(location); problem != nil {
			return problem
		}
		shadows := location.Match == model.Prefix && besideRegex
		switch {
		case r.in.Master != nil && (shadows || location.Match == model.Exact):
			// As regular expressions, its paths could take the requests of other minions, and skip their rules.
			return r.refuse("is a minion with %s on the path %.80q, which is exact or shares its host with regular expressions. "+useSnippet,
				model.RewriteTarget, location.Path, target)
		case location.Match == model.Exact:
			return r.refuse(`has both %s and the exact path %.80q. Write it as %.80q instead. %s`,
				model.RewriteTarget, location.Path, regexp.QuoteMeta(location.Path)+"$", useRegex)
		case location.Match == model.Prefix && strings.ContainsAny(location.Text, `\+*?()|[]{}^$`):
			return r.refuse("has the path %.80q, which %s reads as a regular expression but NGINX does not. %s", location.Path, model.RewriteTarget, useRegex)
		case shadows:
			return r.refuse("has %s on the prefix %.80q, and a split would take requests from the regular-expression locations of the same host. %s",
				model.RewriteTarget, location.Path, useRegex)
		case location.Default && r.in.MayRunBefore("5.5"):
			return r.refuse(`has both %s and a defaultBackend, which needs NIC 5.5 or later. Replace the defaultBackend with the path "/".`, model.RewriteTarget)
		}
	}
	return nil
}

func (r *renderer) hostHasRegexLocation() bool {
	hasRegex := func(ingress *networkingv1.Ingress) bool {
		return strings.HasPrefix(ingress.Annotations[model.PathRegex], "case_")
	}
	// A master's path-regex reaches only the location of an external authenticator, which NGINX then rejects.
	return slices.ContainsFunc(r.in.Minions, hasRegex) || regexLocation.MatchString(r.in.ServerSnippets())
}
