// Package controlplane runs etcd, kube-apiserver and kube-controller-manager.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/internal/network"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/internal/process"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/pki"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
)

// Address is where the API server listens.
var Address = netip.AddrPortFrom(network.Host, 6443)

const etcdURL = "http://127.0.0.1:2379"

// Config names the programs, and the folders for their state and logs.
type Config struct {
	Etcd, APIServer, ControllerManager string
	Dir, LogDir                        string
	CA                                 *pki.Authority
	Serving                            pki.Pair
	// APIServerArgs follow the usual ones.
	APIServerArgs []string
}

// ControlPlane is a running API server.
type ControlPlane struct {
	// Admin and Kubeconfig hold the administrator's credentials.
	Admin      *rest.Config
	Kubeconfig string

	config    Config
	apiServer *process.Process
}

// Start runs etcd and the API server, and waits until they are ready.
func Start(ctx context.Context, config Config) (*ControlPlane, error) {
	c := &ControlPlane{config: config, Kubeconfig: filepath.Join(config.Dir, "admin.kubeconfig")}
	token := rand.Text()
	c.Admin = &rest.Config{
		Host:            "https://" + Address.String(),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: config.CA.PEM},
		QPS:             -1,
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(err,
		os.WriteFile(c.path("signing.key"), signingKey, 0o600),
		os.WriteFile(c.path("serving.crt"), config.Serving.CertPEM, 0o600),
		os.WriteFile(c.path("serving.key"), config.Serving.KeyPEM, 0o600),
		os.WriteFile(c.path("tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600),
		c.WriteKubeconfig(c.Kubeconfig, Address, token, "default"),
	); err != nil {
		return nil, err
	}
	if _, err := c.run(config.Etcd,
		"--data-dir="+c.path("etcd"), "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls=http://127.0.0.1:2380", "--unsafe-no-fsync", "--log-level=warn",
		"--heartbeat-interval=20", "--election-timeout=100",
	); err != nil {
		return nil, err
	}
	return c, c.StartAPIServer(ctx)
}

// StartAPIServer runs the API server and waits until it is ready.
func (c *ControlPlane) StartAPIServer(ctx context.Context) (err error) {
	c.apiServer, err = c.run(c.config.APIServer, append([]string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + Address.Addr().String(), "--advertise-address=" + Address.Addr().String(),
		fmt.Sprint("--secure-port=", Address.Port()),
		"--tls-cert-file=" + c.path("serving.crt"), "--tls-private-key-file=" + c.path("serving.key"),
		"--token-auth-file=" + c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path("signing.key"), "--service-account-signing-key-file=" + c.path("signing.key"),
		"--service-cluster-ip-range=" + network.Services.String(), "--endpoint-reconciler-type=none",
		"--enable-admission-plugins=PodSecurity,OwnerReferencesPermissionEnforcement",
	}, c.config.APIServerArgs...)...)
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(c.Admin)
	if err != nil {
		return err
	}
	return poll.Until(ctx, "the API server", func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// KillAPIServer ends the API server with SIGKILL.
func (c *ControlPlane) KillAPIServer() error {
	if err := c.apiServer.Signal(syscall.SIGKILL); err != nil {
		return err
	}
	<-c.apiServer.Done()
	return nil
}

// StartControllers runs kube-controller-manager. Its garbage collector looks for new kinds
// only every 30 s, so CRDs should be there first.
func (c *ControlPlane) StartControllers() error {
	_, err := c.run(c.config.ControllerManager,
		"--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=deployment,replicaset,endpointslice,garbagecollector,namespace,serviceaccount,clusterrole-aggregation",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
	)
	return err
}

// WriteKubeconfig writes a kubeconfig for a server that has the API server's certificate.
func (c *ControlPlane) WriteKubeconfig(path string, server netip.AddrPort, token, namespace string) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + server.String(), CertificateAuthorityData: c.config.CA.PEM}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.config.Dir, name) }

func (c *ControlPlane) run(program string, args ...string) (*process.Process, error) {
	cmd := exec.Command(program, args...)
	// The default collects garbage often enough to slow a start on a small machine.
	cmd.Env = []string{"GOGC=300"}
	return process.Start(cmd, filepath.Join(c.config.LogDir, filepath.Base(program)+".log"))
}
