// Package virtualserver edits the spec of a VirtualServer or VirtualServerRoute:
// it adds a Rollout's block, and takes it away again.
//
// A block is all that bears its ID: upstreams, entries in splits, matches and routes.
// Taking it away undoes each addition, and never copies a saved spec back.
package virtualserver

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Spec is the spec of either kind. In each of these types, Rest carries what the
// product does not look at, so that it is written back as it was.
type Spec struct {
	IngressClass   string       `json:"ingressClassName,omitempty"`
	Host           string       `json:"host,omitempty"`
	HTTPSnippets   string       `json:"http-snippets,omitempty"`
	ServerSnippets string       `json:"server-snippets,omitempty"`
	Upstreams      []Upstream   `json:"upstreams,omitzero"`
	Policies       []PolicyName `json:"policies,omitzero"`
	// Routes are a VirtualServer's, and Subroutes a VirtualServerRoute's.
	Routes    []Route        `json:"routes,omitzero"`
	Subroutes []Route        `json:"subroutes,omitzero"`
	Rest      jsontext.Value `json:",embed"`
}

// Upstream is a Service's port and how to talk to it.
type Upstream struct {
	Name              string         `json:"name"`
	Service           string         `json:"service"`
	Port              int32          `json:"port"`
	Type              *string        `json:"type,omitzero"`
	Subselector       labels.Set     `json:"subselector,omitzero"`
	ClientMaxBodySize *string        `json:"client-max-body-size,omitzero"`
	SessionCookie     *SessionCookie `json:"sessionCookie,omitzero"`
	Rest              jsontext.Value `json:",embed"`
}

// SessionCookie keeps a client on one pod.
type SessionCookie struct {
	Enable *bool          `json:"enable,omitzero"`
	Name   *string        `json:"name,omitzero"`
	Rest   jsontext.Value `json:",embed"`
}

// Choice is where requests go: to one action, or by weight to several.
type Choice struct {
	Action *Action `json:"action,omitzero"`
	Splits []Share `json:"splits,omitzero"`
}

// Route is a path, with the Choice for requests that meet none of its Matches.
type Route struct {
	Path string `json:"path"`
	Choice
	Matches  []Match      `json:"matches,omitzero"`
	Policies []PolicyName `json:"policies,omitzero"`
	// Delegate and DelegateSelector hand the path to VirtualServerRoutes.
	Delegate         *string               `json:"route,omitzero"`
	DelegateSelector *metav1.LabelSelector `json:"routeSelector,omitzero"`
	LocationSnippets *string               `json:"location-snippets,omitzero"`
	Rest             jsontext.Value        `json:",embed"`
}

// PolicyName refers to a Policy, by default in the namespace of the object.
type PolicyName struct {
	Name      *string        `json:"name,omitzero"`
	Namespace *string        `json:"namespace,omitzero"`
	Rest      jsontext.Value `json:",embed"`
}

// Match is the Choice for requests that meet all its Conditions.
type Match struct {
	Conditions []Condition `json:"conditions,omitzero"`
	Choice
	Rest jsontext.Value `json:",embed"`
}

// Condition tests one part of a request.
type Condition struct {
	Argument *string        `json:"argument,omitzero"`
	Cookie   *string        `json:"cookie,omitzero"`
	Variable *string        `json:"variable,omitzero"`
	Value    *string        `json:"value,omitzero"`
	Rest     jsontext.Value `json:",embed"`
}

// Share is one entry of splits, in whole percent.
type Share struct {
	Weight *int64         `json:"weight,omitzero"`
	Action *Action        `json:"action,omitzero"`
	Rest   jsontext.Value `json:",embed"`
}

// Action answers a request.
type Action struct {
	Pass     *string        `json:"pass,omitzero"`
	Proxy    *Proxy         `json:"proxy,omitzero"`
	Return   *Return        `json:"return,omitzero"`
	Redirect *Redirect      `json:"redirect,omitzero"`
	Rest     jsontext.Value `json:",embed"`
}

// Proxy passes a request with changes.
type Proxy struct {
	Upstream    string         `json:"upstream"`
	RewritePath *string        `json:"rewritePath,omitzero"`
	Rest        jsontext.Value `json:",embed"`
}

// Return answers with a fixed text.
type Return struct {
	Code *int           `json:"code,omitzero"`
	Body string         `json:"body"`
	Rest jsontext.Value `json:",embed"`
}

// Redirect answers with another URL.
type Redirect struct {
	URL  string         `json:"url"`
	Code *int           `json:"code,omitzero"`
	Rest jsontext.Value `json:",embed"`
}

// Parse reads a spec.
func Parse(text []byte) (Spec, error) {
	var spec Spec
	err := json.Unmarshal(text, &spec)
	return spec, err
}

// JSON returns the spec in a canonical form, in which equal specs are equal text.
func (s Spec) JSON() []byte { return canonical(s) }

func canonical[T Spec | *Action](value T) []byte {
	text, _ := json.Marshal(value) // It was parsed from JSON, or built from valid strings.
	out := jsontext.Value(text)
	_ = out.Canonicalize()
	return out
}

// AllRoutes returns the routes, whichever kind the spec is of.
func (s Spec) AllRoutes() []Route {
	if s.Subroutes != nil {
		return s.Subroutes
	}
	return s.Routes
}

// clone copies as deeply as this package edits.
func (s Spec) clone() Spec {
	s.Upstreams, s.Routes, s.Subroutes = slices.Clone(s.Upstreams), slices.Clone(s.Routes), slices.Clone(s.Subroutes)
	routes := s.AllRoutes()
	for i := range routes {
		routes[i].Matches = slices.Clone(routes[i].Matches)
		for _, choice := range routes[i].choices() {
			choice.Splits = slices.Clone(choice.Splits)
		}
	}
	return s
}

func (s Spec) upstream(name string) (Upstream, bool) {
	if i := slices.IndexFunc(s.Upstreams, func(u Upstream) bool { return u.Name == name }); i >= 0 && name != "" {
		return s.Upstreams[i], true
	}
	return Upstream{}, false
}

func (r Route) delegates() bool { return r.Delegate != nil || r.DelegateSelector != nil }

// choices returns the route's own Choice and then those of its matches.
func (r *Route) choices() []*Choice {
	choices := []*Choice{&r.Choice}
	for i := range r.Matches {
		choices = append(choices, &r.Matches[i].Choice)
	}
	return choices
}

// shares returns a Choice as splits, of which a plain action is the only one.
func (c Choice) shares() []Share {
	if c.Action != nil {
		return []Share{{Weight: new(int64(whole)), Action: c.Action}}
	}
	return c.Splits
}

func (s Share) weight() int64 {
	if s.Weight == nil {
		return 0
	}
	return *s.Weight
}

// weigh leaves a weight that is absent and stays 0 as it was written.
func (s *Share) weigh(weight int64) {
	if weight != s.weight() {
		s.Weight = &weight
	}
}

// upstream returns the name of the upstream that an action passes to, or "".
func (a *Action) upstream() string {
	switch {
	case a == nil:
		return ""
	case a.Proxy != nil:
		return a.Proxy.Upstream
	default:
		return text(a.Pass)
	}
}

func (a *Action) rewrites() bool { return a.Proxy != nil && text(a.Proxy.RewritePath) != "" }

// to returns the same action for another upstream.
func (a *Action) to(upstream string) *Action {
	copied := *a
	if a.Proxy == nil {
		copied.Pass = &upstream
		return &copied
	}
	proxy := *a.Proxy
	proxy.Upstream = upstream
	copied.Proxy = &proxy
	return &copied
}

func text(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}
