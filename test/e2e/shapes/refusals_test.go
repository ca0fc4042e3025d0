package shapes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

// refusal is an Ingress that cannot be split, the edit that the event asks for, and the Ingress after that edit.
type refusal struct {
	refused, edit, edited string
	// path is a route of the edited Ingress.
	path   string
	needs  string
	always bool
}

func TestRefusalsComeBeforeAnyWriteAndTheirEditsWork(t *testing.T) {
	t.Parallel()
	for name, test := range refusals() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nic := shape{needs: test.needs, always: test.always}.admit(t)
			ctx := t.Context()
			s := differential.Deploy(t, sb, nic, differential.Shape{Manifests: test.refused})
			s.Record(t)
			require.NoError(t, s.SetImage(ctx, differential.Canary))
			event, err := s.WaitEvent(ctx, "Unsplittable: ")
			require.NoError(t, err)
			assert.Contains(t, event.Message, test.edit)
			require.NoError(t, s.CheckUntouched(ctx))
			require.NoError(t, s.Abort(ctx))

			differential.Run(t, sb, nic, differential.Shape{Manifests: test.edited, Split: routes{{Path: test.path, Exact: true}}})
		})
	}
}

// The nested location cannot stand in an exact one, so here NIC cannot reload until the block has gone.
func TestARefusedEditInMidSplitTakesTheBlockOff(t *testing.T) {
	t.Parallel()
	shape{}.admit(t)
	ctx := t.Context()
	s := begin(t, ownNIC(t, "jammed", nil), differential.Shape{Manifests: plain(annotations{"rewrite-target": "/new"}), Split: routes{{}}})

	s.Apply(t, plain(annotations{"rewrite-target": "/new", "path-regex": "exact"}))
	_, err := s.WaitEvent(ctx, `Write it as "/$"`)
	require.NoError(t, err)
	require.NoError(t, s.Target().WaitServing(ctx, differential.Stable))
}

func refusals() map[string]refusal {
	snippet := func(text string) string { return plain(annotations{"location-snippets": text}) }
	under := func(settings annotations, paths ...path) string {
		return ingress{annotations: settings, paths: paths}.String()
	}
	var (
		regex         = annotations{"path-regex": "case_sensitive"}
		target        = annotations{"rewrite-target": "/new"}
		asRegex       = target.with("path-regex", "case_sensitive")
		rewrites      = annotations{"rewrites": "serviceName=shop-stable rewrite=/app/"}
		cors          = annotations{"policies": "cors"}
		ownMaster     = ingress{name: "master", annotations: master, paths: hostOnly}.String()
		guardedMaster = ingress{name: "master", annotations: master.with("server-snippets", `location ~ \.git { return 404; }`), paths: hostOnly}.String()
	)
	const addRegex = "Set the annotation nginx.org/path-regex: case_sensitive"
	return map[string]refusal{
		"rewrite-target on an exact path": {
			always: true,
			// With pathType Exact instead, NIC's own rewrite fails every reload.
			refused: under(target.with("path-regex", "exact"), to(stable, "/old")), edit: `Write it as "/old$" instead. ` + addRegex,
			edited: under(asRegex, to(stable, "/old$")), path: "/old",
		},
		"rewrite-target on a pattern that is no regular expression": {
			refused: under(target, to(stable, "/old(.*)")), edit: addRegex,
			edited: under(asRegex, to(stable, "/old(.*)")), path: "/old",
		},
		"rewrite-target on a prefix beside a regular expression": {
			refused: plain(target.with("server-snippets", `location ~ \.git { return 404; }`)), edit: addRegex,
			edited: plain(asRegex.with("server-snippets", `location ~ \.git { return 404; }`)),
		},
		"rewrite-target and a location in a snippet": {
			refused: plain(target.with("location-snippets", "location /assets { return 404; }")), edit: "Make that location a path of the Ingress",
			edited: under(target, to(stable, "/"), to(other, "/assets")),
		},
		"rewrite-target on a minion with Policies": {
			needs:   policies,
			refused: allowPolicy + ownMaster + plain(minion.with("rewrite-target", "/new", "policies", "allow")),
			edit:    `Replace the annotation with nginx.org/location-snippets: rewrite "PATH" /new break;`,
			edited:  allowPolicy + ownMaster + plain(minion.with("location-snippets", `rewrite "/" /new break;`, "policies", "allow")),
		},
		"rewrite-target on a minion beside a regular expression": {
			refused: guardedMaster + plain(minion.with("rewrite-target", "/new")),
			edit:    `Replace the annotation with nginx.org/location-snippets: rewrite "PATH" /new break;`,
			edited:  guardedMaster + plain(minion.with("location-snippets", `rewrite "/" /new break;`)),
		},
		"a location in a snippet that passes to stable": {
			refused: snippet("location /assets { proxy_pass http://<ns>-shop-<host>-shop-stable-80; }"), edit: "Make that location a path of the Ingress",
			edited: under(nil, to(stable, "/"), to(stable, "/assets")), path: "/assets",
		},
		"rewrites to an escaped path": {
			refused: plain(annotations{"rewrites": "serviceName=shop-stable rewrite=/%61pp/"}), edit: "Use a plain path", edited: plain(rewrites),
		},
		"rewrites and a setting that reads the URI": {
			refused: plain(rewrites.with("location-snippets", "proxy_set_header X-Path $uri;")), edit: `copy the value first with "set"`,
			edited: plain(rewrites.with("location-snippets", "set $path $uri; proxy_set_header X-Path $path;")),
		},
		"a numbered capture of the path": {
			refused: under(regex.with("location-snippets", "proxy_set_header X-Id $1;"), to(stable, `/(\d+)`)), edit: "as in (?<id>...), and use $id",
			edited: under(regex.with("location-snippets", "proxy_set_header X-Id $id;"), to(stable, `/(?<id>\d+)`)), path: "/42",
		},
		"a path that refers to a group by name": {
			refused: under(regex, to(stable, `/(?<twice>\d)\k<twice>`)), edit: `Refer to it by number, as in \1`,
			edited: under(regex, to(stable, `/(?<twice>\d)\1`)), path: "/44",
		},
		"a rewrite that goes on": {
			refused: snippet("if ($args) { rewrite ^/old$ /new; }"), edit: `End that directive with "last" or "break"`,
			edited: snippet("if ($args) { rewrite ^/old$ /new last; }"), path: "/old",
		},
		"break under CORS": {
			needs:   policies,
			refused: corsPolicy + plain(cors.with("location-snippets", "if ($args) { rewrite ^/old$ /new break; }")), edit: `Remove "break", or use "last"`,
			edited: corsPolicy + plain(cors.with("location-snippets", "if ($args) { rewrite ^/old$ /new last; }")), path: "/old",
		},
		"include": {
			refused: snippet("include /etc/nginx/mime.types;"), edit: "Put the file's content in its place", edited: snippet("types { text/css css; }"),
		},
		"try_files": {refused: snippet("try_files $uri =404;"), edit: "Remove it", edited: plain(nil)},
		"limit_except that lets some through": {
			refused: snippet("limit_except GET { allow 192.0.2.1; deny all; }"), edit: `Reduce it to "limit_except GET { deny all; }"`,
			edited: snippet("limit_except GET { deny all; }"),
		},
		"a snippet that closes its location": {
			refused: snippet("}\nlocation /extra {"), edit: "Correct them", edited: plain(annotations{"server-snippets": "location /extra { return 404; }"}),
		},
	}
}
