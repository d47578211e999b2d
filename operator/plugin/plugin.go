// Package plugin is `kubectl holdfast`. It needs only the Kubernetes API: it reads members through pods/proxy, and asks
// the operator for changes through annotations.
package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/version"
)

const (
	pollInterval = 200 * time.Millisecond
	proxyTimeout = 3 * time.Second
)

// Run runs the plugin with the arguments that follow its name. Questions go to out, and their answers come from in.
// Remarks on a result that may be piped go to errOut. The wrappers see each request to Kubernetes.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer, wrappers ...transport.WrapperFunc) error {
	flags := genericclioptions.NewConfigFlags(false)
	s := &session{in: in, out: out, errOut: errOut, wrap: transport.Wrappers(wrappers...)}
	root := &cobra.Command{
		Use:           "kubectl-holdfast",
		Short:         "Look into and repair etcd clusters that Holdfast runs",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl holdfast"},
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	flags.AddFlags(root.PersistentFlags())
	// These commands, and those below them, need a cluster.
	for _, cmd := range []*cobra.Command{
		statusCommand(s),
		replaceCommand(s),
		recoverCommand(s),
		undeleteCommand(s),
		volumesCommand(s),
		etcdctlCommand(s),
		backupCommand(s),
		migrateCommand(s),
	} {
		cmd.PersistentPreRunE = func(*cobra.Command, []string) error { return s.connect(flags) }
		root.AddCommand(cmd)
	}
	root.AddCommand(convertCommand(s))
	completeNames(root, s, flags)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(out)
	root.SetErr(errOut)
	return root.ExecuteContext(ctx)
}

type session struct {
	in        io.Reader
	out       io.Writer
	errOut    io.Writer
	wrap      transport.WrapperFunc
	config    *rest.Config
	namespace string
	client    client.Client
	core      corev1client.CoreV1Interface
}

func (s *session) connect(flags *genericclioptions.ConfigFlags) error {
	cfg, err := flags.ToRESTConfig()
	if err != nil {
		return err
	}
	cfg.Wrap(s.wrap)
	cfg.QPS, s.config = -1, cfg
	if s.namespace, _, err = flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if s.client, err = client.New(cfg, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	s.core, err = corev1client.NewForConfig(cfg)
	return err
}

func (s *session) cluster(ctx context.Context, name string) (*v1alpha1.EtcdCluster, error) {
	c := &v1alpha1.EtcdCluster{}
	err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, c)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w in namespace %s", err, s.namespace)
	}
	return c, err
}

// probe reads a path of a pod's probe port.
func (s *session) probe(ctx context.Context, namespace, pod, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, proxyTimeout)
	defer cancel()
	return s.core.Pods(namespace).ProxyGet("", pod, strconv.Itoa(render.ProbePort), path, nil).DoRaw(ctx)
}

// annotate sets one of the cluster's annotations. An empty value removes it.
func (s *session) annotate(ctx context.Context, c *v1alpha1.EtcdCluster, annotation, value string) error {
	from, to := c.DeepCopy(), c.DeepCopy()
	metav1.SetMetaDataAnnotation(&from.ObjectMeta, annotation, "?")
	metav1.SetMetaDataAnnotation(&to.ObjectMeta, annotation, value)
	if value == "" {
		delete(to.Annotations, annotation)
	}
	// The UID makes the patch fail on another cluster of the same name.
	from.UID = ""
	return s.client.Patch(ctx, to, client.MergeFrom(from))
}

// await reads the cluster until done is true, or time is up. It returns the last state that it read.
func (s *session) await(ctx context.Context, c *v1alpha1.EtcdCluster, timeout time.Duration, done func(*v1alpha1.EtcdCluster) bool) (*v1alpha1.EtcdCluster, error) {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(context.Context) (bool, error) {
		now, err := s.cluster(ctx, c.Name)
		if err != nil {
			return false, err
		}
		c = now
		return done(c), nil
	})
	return c, err
}

// confirm wants the name typed out, as a guard against the wrong terminal.
func (s *session) confirm(ctx context.Context, name string) error {
	fmt.Fprintf(s.out, "Type %s to go on: ", name)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(s.in, 1024)).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
	case typed := <-answer:
		if typed == name {
			return nil
		}
	}
	return errors.New("not confirmed, so no data was changed (scripts pass --yes)")
}
