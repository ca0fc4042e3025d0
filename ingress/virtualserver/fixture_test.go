package virtualserver_test

import (
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/nic-rollouts/nic-rollouts/ingress/nginx"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

var object = split.Object{Kind: split.VirtualServer, Namespace: "shop", Name: "web"}

func parse(t require.TestingT, text string) virtualserver.Spec {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	spec, err := virtualserver.Parse(encoded)
	require.NoError(t, err)
	return spec
}

// around has the policies below, and these siblings.
type around []virtualserver.Sibling

func (around) Policy(name types.NamespacedName) virtualserver.Policy { return policies[name.Name] }
func (a around) Siblings() []virtualserver.Sibling                   { return a }
func (around) Detours() []nginx.Directive                            { return nil }

func (around) SignIns() (uris []string) {
	for _, policy := range policies {
		uris = append(uris, policy.SignIn)
	}
	return uris
}

var policies = map[string]virtualserver.Policy{
	"cors":     {CORS: true},
	"unnamed":  {VerifiesUpstreamName: true},
	"by-uri":   {ReadsURI: true},
	"sign-in":  {Auth: "/auth", SignIn: "/signin", SignInBase: "/oauth2"},
	"oauth2":   {Auth: "/auth", SignIn: "/oauth2/signin", SignInBase: "/oauth2"},
	"sso":      {Auth: "/sso", SignIn: "/sso/signin", SignInBase: "/sso"},
	"tokens":   {Auth: "/tokens"},
	"api-only": {Auth: "/auth"},
}

// editOf gives a weight to NAME-canary on every route to NAME-stable.
func editOf(spec virtualserver.Spec, rollout string, weight int32) virtualserver.Edit {
	return virtualserver.Edit{
		Object: object,
		Block: virtualserver.Block{
			Format: virtualserver.Format, Rollout: rollout, Since: time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC), Stamp: 5, Release: "7d9f8a01",
			Weights: split.Weights{Stable: rollout + "-stable", Total: 100, Destinations: []split.Destination{{Service: rollout + "-canary", Weight: weight}}},
		},
		Paths:  virtualserver.StablePaths(object, spec, rollout+"-stable"),
		Around: around{},
		NIC:    []nic.Settings{{}},
		Port:   func(_ string, port int32) (int32, *split.Problem) { return port, nil },
	}
}

func apply(t require.TestingT, edit virtualserver.Edit, spec virtualserver.Spec) virtualserver.Spec {
	applied, problem := edit.Apply(spec)
	require.Nil(t, problem)
	return applied
}

func requireSame(t require.TestingT, want, got virtualserver.Spec) {
	require.JSONEq(t, string(want.JSON()), string(got.JSON()))
}
