package virtualserver_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
)

var update = flag.Bool("update", false, "rewrite testdata/*.split.yaml")

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestGoldenSpecs(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.user.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			user, golden := parse(t, read(t, path)), strings.Replace(path, ".user.", ".split.", 1)
			applied := apply(t, editOf(user, "web", 20), user)
			text, err := yaml.JSONToYAML(applied.JSON())
			require.NoError(t, err)
			if *update {
				require.NoError(t, os.WriteFile(golden, text, 0o600))
			}
			assert.Equal(t, read(t, golden), string(text))
			requireSame(t, user, virtualserver.Strip(object, applied, "web"))
		})
	}
}

// An upgrade may come in mid-split, so these files must never change.
func TestABlockOfFormat1IsStillRead(t *testing.T) {
	for _, list := range []string{"routes", "subroutes"} {
		live, user := parse(t, read(t, "testdata/format1/"+list+".split.yaml")), parse(t, read(t, "testdata/format1/"+list+".user.yaml"))
		want := editOf(user, "web", 20)
		want.Block.Format, want.Block.Release = 1, ""
		assert.Equal(t, []virtualserver.Block{want.Block}, virtualserver.Blocks(object, live))
		assert.Equal(t, want.Paths, virtualserver.BlockPaths(object, live, "web"))
		requireSame(t, user, virtualserver.Strip(object, live, "web"))
	}
}
