package shapes_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/test/scenario"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

var seed = flag.Uint64("seed", 1, "seed of the generated shapes")

// Each batch is one Rollout with an Ingress for each combination. The nth combination
// depends on the seed and on n alone.
func TestGeneratedCombinations(t *testing.T) {
	t.Parallel()
	sb.NeedCRDs(t)
	batches, size := 1, 8
	if scenario.Full {
		batches, size = 20, 25
	}
	nic := ownNIC(t, "generated", map[string]string{"worker-processes": "1"})
	running := make(chan struct{}, 3) // Few, since every reload reads them all.
	for batch := range batches {
		t.Run(fmt.Sprint("from ", batch*size), func(t *testing.T) {
			t.Parallel()
			running <- struct{}{}
			defer func() { <-running }()
			shape := differential.Shape{Prepare: morePorts, Manifests: corsPolicy + allowPolicy}
			var selectors []string
			for n := batch * size; n < (batch+1)*size; n++ {
				c := combine(n)
				shape.Manifests += c.manifests()
				shape.Split, shape.Siblings = append(shape.Split, c.split...), append(shape.Siblings, c.siblings...)
				selectors = append(selectors, fmt.Sprintf(`{"name":%q,"path":%q}`, c.name, c.selected))
			}
			shape.Plugin = `{"ingresses":[` + strings.Join(selectors, ",") + `]}`
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("-seed %d made:\n%s", *seed, shape.Manifests)
				}
			})
			ctx := t.Context()
			s := begin(t, nic, shape)
			s.Compare(t, differential.Middle)
			require.NoError(t, s.Promote(ctx))
			require.NoError(t, s.WaitStep(ctx, 3))
			s.Compare(t, differential.All)
			require.NoError(t, s.Abort(ctx))
			require.NoError(t, s.WaitRestored(ctx))
			require.NoError(t, s.CheckAccepted(ctx))
		})
	}
}

// combination is an Ingress made of features drawn at random, but for those that are refused together.
type combination struct {
	ingress
	random *rand.Rand
	// server holds what belongs on the master, should the Ingress be a minion.
	server annotations
	minion bool
	// request is what every route of it has in common.
	request         route
	selected        string
	split, siblings routes
}

func combine(n int) *combination {
	c := &combination{random: rand.New(rand.NewPCG(*seed, uint64(n))), server: annotations{}}
	c.name, c.annotations, c.minion = fmt.Sprint("c", n), annotations{}, c.oneIn(4)
	host := c.name + ".<host>"
	c.request.Host = host
	if c.oneIn(6) {
		host, c.request.Host = "*."+host, "any."+host
	} else if c.oneIn(3) {
		c.tls, c.request.TLS, c.server["hsts"] = []string{host}, true, "true"
	}
	c.drawRewrite()
	c.drawRules()
	c.drawUpstream()
	c.drawPaths(host)
	return c
}

func (c *combination) oneIn(n int) bool              { return c.random.IntN(n) == 0 }
func (c *combination) pick(options ...string) string { return options[c.random.IntN(len(options))] }

// maybe sets an annotation to one of some values, one time in n.
func (c *combination) maybe(n int, on annotations, name string, values ...string) bool {
	drawn := c.oneIn(n)
	if drawn {
		on[name] = c.pick(values...)
	}
	return drawn
}

func (c *combination) drawRewrite() {
	if !c.maybe(4, c.annotations, "rewrites", "serviceName=shop-stable rewrite=/", "serviceName=shop-stable rewrite=/app/;serviceName=other rewrite=/x") {
		c.maybe(2, c.annotations, "path-regex", "case_sensitive", "case_insensitive")
		c.maybe(3, c.annotations, "rewrite-target", "/$2", "/app/$2?via=$host")
	}
}

func (c *combination) drawRules() {
	if c.maybe(5, c.annotations, "basic-auth-secret", "htpasswd") {
		c.request.Header = differential.Credentials()
	}
	holder := c.annotations
	if c.annotations["rewrite-target"] != "" || c.oneIn(2) {
		holder = c.server
	}
	c.maybe(3, holder, "policies", "cors", "allow", "cors,allow")
	c.maybe(4, c.server, "add-header", "X-Server:1")
	c.maybe(5, c.server, "add-header-inherit", "merge", "off")
	c.maybe(5, c.annotations, "proxy-set-headers", "X-Team: shop")
	if c.maybe(5, c.annotations, "limit-req-rate", "100000r/s") {
		c.annotations["limit-req-burst"], c.annotations["limit-req-no-delay"] = "1000", "true"
	}

	var snippets []string
	for _, name := range slices.Sorted(maps.Keys(userSnippets)) {
		text := userSnippets[name]
		if refused := strings.Contains(text, "break") && strings.Contains(holder["policies"], "cors"); c.oneIn(5) && !refused {
			snippets = append(snippets, text)
		}
	}
	c.random.Shuffle(len(snippets), func(i, j int) { snippets[i], snippets[j] = snippets[j], snippets[i] })
	if c.annotations["rewrite-target"] != "" && c.server["add-header-inherit"] == "off" {
		// A known limit: in a split, its 403 has the location's headers, for both versions.
		snippets = slices.DeleteFunc(snippets, func(text string) bool { return text == readOnly })
	}
	if len(snippets) > 0 {
		holder["location-snippets"] = strings.Join(snippets, "\n")
	}
}

func (c *combination) drawUpstream() {
	c.maybe(5, c.annotations, "sticky-cookie-services", stickyCookie)
	c.maybe(4, c.annotations, "lb-method", "round_robin", "least_conn", "ip_hash", "hash $request_uri consistent")
	c.maybe(4, c.server, "keepalive", "8")
	c.maybe(6, c.annotations, "max-fails", "0", "3")
	c.maybe(6, c.annotations, "websocket-services", stable)
	c.maybe(6, c.annotations, "ssl-services", stable)
}

func (c *combination) drawPaths(host string) {
	regex, target := c.annotations["path-regex"] != "", c.annotations["rewrite-target"] != ""
	add := func(service, where string, split bool) {
		next, request := to(service, where).on(host), c.request
		request.Path = where
		switch {
		case regex:
			next.path += "(/|$)(.*)"
		case !target && c.oneIn(4):
			next, request.Exact = next.exactly(), true
		}
		if service == stable && c.annotations["ssl-services"] != "" {
			next = next.at("https")
		} else if service == stable && c.oneIn(3) {
			next = next.at(c.pick("http", "admin"))
		}
		c.paths = append(c.paths, next)
		if split {
			c.split = append(c.split, request)
		} else {
			c.siblings = append(c.siblings, request)
		}
	}
	selects := c.oneIn(2)
	if selects || c.oneIn(3) {
		add(stable, "/api/admin", !selects)
	}
	if c.oneIn(2) || strings.Contains(c.annotations["rewrites"], other) {
		add(other, "/api/assets", false)
	}
	add(stable, "/api", true)
	if selects {
		c.selected = c.paths[len(c.paths)-1].path
	}
	if !c.minion && c.oneIn(4) {
		c.defaultBackend = other
	}
}

func (c *combination) manifests() string {
	own := c.ingress
	if !c.minion {
		own.annotations = c.server.with()
		maps.Copy(own.annotations, c.annotations)
		return own.String()
	}
	own.tls, own.annotations = nil, c.annotations.with("mergeable-ingress-type", "minion")
	return own.String() + ingress{
		name: c.name + "-master", tls: c.tls, annotations: c.server.with("mergeable-ingress-type", "master"),
		paths: []path{to("", "").on(c.paths[0].host)},
	}.String()
}
