package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/tools"
)

// Options shape a sandbox. The zero value runs the product beside two NIC replicas with snippets on.
type Options struct {
	// NIC describes the first installation.
	NIC NICOptions
	// NoProduct leaves out the plugin, the controller and their manifests.
	NoProduct bool
	// NoCRDs leaves out NIC's custom resources.
	NoCRDs bool
	// Kustomization is applied instead of deploy/kustomize/base. It is relative to the checkout.
	Kustomization string
	// Env, as NAME=value, is given to Argo (and so to the plugin) and to the controllers.
	Env []string
	// ArgoArgs and ControllerArgs follow the arguments in those programs' manifests.
	ArgoArgs, ControllerArgs []string
	// APIServerArgs are further flags for kube-apiserver.
	APIServerArgs []string
	// Jaeger runs Jaeger and sends the product's traces there.
	Jaeger bool
	// Tools are further tools to fetch for Sandbox.Command, such as tools.Helm. A sandbox has no way out to fetch them later.
	Tools []tools.Tool
}

// The environment variables that a sandbox obeys. Package documentation describes them.
const (
	nicDirVariable  = "NIC_DIR"
	standInVariable = "SANDBOX_STANDIN"
	argoDirVariable = "ARGO_DIR"
	binDirVariable  = "SANDBOX_BIN"
	logDirVariable  = "SANDBOX_LOGS"
)

// paths is where everything lies. It is settled outside the namespaces, where there is a network.
type paths struct {
	Checkout, Bin, Argo string
	NIC                 string // empty for the stand-in
	State, Logs         string
	Tools               map[string]string
}

func resolve(ctx context.Context, options Options) (paths, error) {
	checkout, err := tools.Checkout()
	if err != nil {
		return paths{}, err
	}
	cache, err := tools.CacheDir()
	if err != nil {
		return paths{}, err
	}
	p := paths{Checkout: checkout, State: filepath.Join(cache, "run"), Tools: map[string]string{}}
	p.Bin = p.folder(binDirVariable, filepath.Join(checkout, "bin"))
	p.Argo = p.folder(argoDirVariable, "")
	p.Logs = filepath.Join(p.State, "logs")
	if dir := p.folder(logDirVariable, ""); dir != "" {
		p.Logs = filepath.Join(dir, fmt.Sprintf("%s-%d", filepath.Base(os.Args[0]), os.Getpid()))
	}
	if err := errors.Join(p.findNIC(cache), p.checkProduct(options), os.MkdirAll(p.State, 0o755)); err != nil {
		return paths{}, err
	}

	needed := append([]tools.Tool{tools.APIServer, tools.ControllerManager, tools.Kubectl, tools.NGINX, tools.Etcd}, options.Tools...)
	if p.Argo == "" {
		needed = append(needed, tools.Argo)
	}
	if options.Jaeger {
		needed = append(needed, tools.Jaeger)
	}
	for _, tool := range needed {
		if p.Tools[tool.Name], err = tool.Path(ctx); err != nil {
			return paths{}, err
		}
	}
	if p.Argo == "" {
		p.Argo = filepath.Dir(p.Tools[tools.Argo.Name])
	}
	return p, expect(p.Argo, argoDirVariable+" must name a folder with Argo's rollouts-controller and install.yaml", argoBinary, "install.yaml")
}

// folder reads a variable. A relative path starts at the checkout, as each test runs in another folder.
func (p *paths) folder(variable, fallback string) string {
	switch dir := os.Getenv(variable); {
	case dir == "":
		return fallback
	case filepath.IsAbs(dir):
		return dir
	default:
		return filepath.Join(p.Checkout, dir)
	}
}

func (p *paths) findNIC(cache string) error {
	if os.Getenv(standInVariable) != "" {
		return nil
	}
	fallback := filepath.Join(cache, "nic")
	if _, err := os.Stat(fallback); errors.Is(err, fs.ErrNotExist) {
		fallback = ""
	}
	if p.NIC = p.folder(nicDirVariable, fallback); p.NIC == "" {
		return nil
	}
	return expect(p.NIC, nicDirVariable+" must name a folder with NIC's binary and *.tmpl files, as at the root of F5's image", nicBinary, mainTemplate)
}

func (p *paths) checkProduct(options Options) error {
	if options.NoProduct {
		return nil
	}
	return expect(p.Bin, "run `make build`, or point "+binDirVariable+" at the binaries", pluginBinary, controllerBinary)
}

func expect(dir, remedy string, names ...string) error {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("%w: %s", err, remedy)
		}
	}
	return nil
}
