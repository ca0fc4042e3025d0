package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	rollouts "github.com/argoproj/argo-rollouts/pkg/client/clientset/versioned"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/klog/v2"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/internal/controlplane"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/internal/network"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/kubelet"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/pki"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/tools"
)

// Sandbox is a running cluster. Its methods may be called from parallel tests.
type Sandbox struct {
	// The administrator's clients. They do not pass through Proxy, and have no rate limit.
	Config   *rest.Config
	Kube     kubernetes.Interface
	Dynamic  dynamic.Interface
	Rollouts rollouts.Interface

	// NIC is the first installation.
	NIC *Installation
	// Proxy carries every API request of Argo, the plugin and the controllers.
	Proxy *apiproxy.Proxy
	// Kubelet finds any pod, to look at it or to make it fail.
	Kubelet *kubelet.Kubelet
	// CA has signed the certificate of application pods, for the name "backend", and issues others.
	CA *pki.Authority

	options      Options
	paths        paths
	controlPlane *controlplane.ControlPlane
	mapper       *restmapper.DeferredDiscoveryRESTMapper
	hasCRDs      bool
}

// Host is the address at which pods reach a listener that a test opens, such as a mock collector.
// Listen on it, and not on all addresses: those include the application pods'.
var Host = network.Host

var proxyAddress = netip.AddrPortFrom(Host, 6444)

const (
	nicSubnet network.Subnet = iota + 1
	argoSubnet
	controllerSubnet
)

// Checkout returns the root of the checkout.
func (s *Sandbox) Checkout() string { return s.paths.Checkout }

// Bin returns the folder that holds the product's binaries.
func (s *Sandbox) Bin() string { return s.paths.Bin }

// LogDir returns the folder that holds the log of every process.
func (s *Sandbox) LogDir() string { return s.paths.Logs }

// StopAPIServer ends the API server with SIGKILL. etcd stays.
func (s *Sandbox) StopAPIServer() error { return s.controlPlane.KillAPIServer() }

// StartAPIServer undoes StopAPIServer, and waits until the server is ready.
func (s *Sandbox) StartAPIServer(ctx context.Context) error {
	return s.controlPlane.StartAPIServer(ctx)
}

// RestartAPIServer is StopAPIServer, then StartAPIServer.
func (s *Sandbox) RestartAPIServer(ctx context.Context) error {
	if err := s.StopAPIServer(); err != nil {
		return err
	}
	return s.StartAPIServer(ctx)
}

func start(ctx context.Context, options Options, p paths) (*Sandbox, error) {
	s := &Sandbox{options: options, paths: p}
	if err := s.startCluster(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(s.ensureNamespace(ctx, ArgoNamespace), s.ensureNamespace(ctx, NICNamespace)); err != nil {
		return nil, err
	}
	// No pod exists until the controllers run, so Argo starts with its configuration complete.
	if err := inParallel(ctx, s.installArgo, s.installNICCRDs, s.installProduct, s.startJaeger); err != nil {
		return nil, err
	}
	if err := errors.Join(s.waitForCRDs(ctx), s.registerPlugin(ctx), s.controlPlane.StartControllers()); err != nil {
		return nil, err
	}
	return s, inParallel(ctx, s.waitForArgo, s.waitForProduct, func(ctx context.Context) (err error) {
		s.NIC, err = s.InstallNIC(ctx, options.NIC)
		return err
	})
}

// startCluster brings up the network, the API server with its proxy, and the node.
func (s *Sandbox) startCluster(ctx context.Context) error {
	log, err := s.openLog()
	if err != nil {
		return err
	}
	addresses, err := network.New()
	if err != nil {
		return err
	}
	if s.CA, err = pki.New(); err != nil {
		return err
	}
	serving, err := s.CA.Issue(Host.String(), "backend")
	if err != nil {
		return err
	}
	if s.controlPlane, err = controlplane.Start(ctx, controlplane.Config{
		Etcd:              s.paths.Tools[tools.Etcd.Name],
		APIServer:         s.paths.Tools[tools.APIServer.Name],
		ControllerManager: s.paths.Tools[tools.ControllerManager.Name],
		Dir:               s.paths.State, LogDir: s.paths.Logs,
		CA: s.CA, Serving: serving, APIServerArgs: s.options.APIServerArgs,
	}); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	nic, err := s.nicImage()
	if err != nil {
		return err
	}
	if s.Kubelet, err = kubelet.Start(ctx, kubelet.Config{
		Client: s.Kube, Network: addresses,
		Images: map[string]kubelet.Image{nicBinary: nic, "argo-rollouts": s.argoImage(), "nic-rollouts": s.productImage()},
		CA:     s.CA.PEM, Certificate: serving.TLS,
		Dir: filepath.Join(s.paths.State, "pods"), LogDir: s.paths.Logs, Log: log,
	}); err != nil {
		return err
	}
	s.Proxy, err = apiproxy.Start(apiproxy.Config{
		Listen: proxyAddress, Server: controlplane.Address,
		Certificate: serving.TLS, Roots: s.CA.Pool(),
		Identify: s.identify, Log: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	})
	return err
}

// openLog opens the sandbox's own log, which also takes client-go's complaints while the API server is away.
func (s *Sandbox) openLog() (*slog.Logger, error) {
	if err := os.MkdirAll(s.paths.Logs, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(s.paths.Logs, "sandbox.log"))
	if err != nil {
		return nil, err
	}
	log := slog.New(slog.NewTextHandler(file, nil))
	klog.SetSlogLogger(log)
	return log, nil
}

func (s *Sandbox) identify(from netip.Addr, userAgent string) (apiproxy.Client, string) {
	var name string
	if pods := s.Kubelet.Pods(func(p *kubelet.Pod) bool { return p.IP == from }); len(pods) > 0 {
		name = pods[0].Name
	}
	switch {
	case controllerSubnet.Contains(from):
		return apiproxy.Controller, name
	case !argoSubnet.Contains(from):
		return apiproxy.Other, name
	case strings.HasPrefix(userAgent, argoBinary):
		return apiproxy.Argo, name
	default:
		return apiproxy.Plugin, name
	}
}

func inParallel(ctx context.Context, steps ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, step := range steps {
		group.Go(func() error { return step(ctx) })
	}
	return group.Wait()
}
