package sim_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

// kubectl runs the stock program against a cluster of its own.
type kubectl struct {
	t          *testing.T
	path, home string
}

func newKubectl(t *testing.T) kubectl {
	k := kubectl{t: t, path: testtool.Kubectl(t), home: t.TempDir()}
	config, err := sim.StartTest(t, sim.Options{Images: testImages()}).Kubeconfig()
	noError(t, err)
	noError(t, os.WriteFile(filepath.Join(k.home, "config"), config, 0o600))
	return k
}

func (k kubectl) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, k.path, strings.Fields(line)...)
	cmd.Env = []string{"HOME=" + k.home, "KUBECONFIG=" + filepath.Join(k.home, "config"), "PATH=" + os.Getenv("PATH")}
	return cmd
}

// prints runs a command that must succeed, with no complaint, and print what matches a pattern.
func (k kubectl) prints(line, input, pattern string) {
	k.t.Helper()
	cmd := k.command(k.t.Context(), line)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil || complaints.Len() > 0 || !regexp.MustCompile("(?s)"+pattern).Match(output) {
		k.t.Errorf("kubectl %s: %v\n%s%s\nwant %s", line, err, output, &complaints, pattern)
	}
}

func (k kubectl) fails(line, input, message string) {
	k.t.Helper()
	cmd := k.command(k.t.Context(), line)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), message) {
		k.t.Errorf("kubectl %s: %v\n%s\nwant a failure with %q", line, err, output, message)
	}
}

func TestKubectlWithACustomResource(t *testing.T) {
	k := newKubectl(t)
	gadget := func(spec string) string {
		return "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\nspec: " + spec
	}
	k.prints("apply -f testdata/gadgets.yaml", "", "gadgets.example.com created")
	k.prints("wait --for=condition=Established crd/gadgets.example.com", "", "condition met")
	k.fails("apply -f -", gadget("{size: 10}"), "at most 9")
	k.fails("apply -f -", gadget("{sise: 1}"), `unknown field "spec.sise"`)
	k.prints("apply --dry-run=server -f -", gadget("{}"), `created \(server dry run\)`)
	k.prints("apply -f -", gadget("{}"), "a created")
	k.prints("apply -f -", gadget("{}"), "a unchanged")
	k.prints("apply -f -", gadget("{size: 4}"), "a configured")
	k.prints("apply --server-side -f -", gadget("{size: 5}"), "a serverside-applied")
	k.prints("get gd", "", `NAME +SIZE\na +5\n`)
	k.prints("explain gadget.spec.size", "", "How many parts the gadget has")
	k.prints(`patch gadget a --type=merge -p {"spec":{"size":6}}`, "", "a patched")
	k.prints("scale gadget a --current-replicas=6 --replicas=7", "", "a scaled")
	k.prints(`patch gadget a --subresource=status --type=merge -p {"status":{"size":7}}`, "", "a patched")
	k.prints("wait --for=jsonpath={.status.size}=7 gadget/a", "", "condition met")
	k.prints("describe gadget a", "", `Spec:\s+Size: +7`)
	k.prints("delete gadget a --cascade=foreground", "", "deleted")
	k.prints("delete -f testdata/gadgets.yaml", "", "deleted")
	k.fails("get gadget a", "", "NotFound")
}

const serverList = `
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {selector: {app: s}, ports: [{port: 80, targetPort: http}]}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: s}
    spec:
      selector: {matchLabels: {app: s}}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
      template:
        metadata: {labels: {app: s}}
        spec:
          containers:
            - name: main
              image: ` + testprogram.Image + `
              args: [say=hello, "serve=:8080"]
              ports: [{name: http, containerPort: 8080}]
              readinessProbe: {httpGet: {port: http}}
              volumeMounts: [{name: data, mountPath: /data}]
`

func TestKubectlWithPods(t *testing.T) {
	k := newKubectl(t)
	k.prints("apply -f -", serverList, "service/s created.*statefulset.apps/s created")
	k.prints("rollout status sts/s --timeout=1m", "", "complete")
	k.prints("apply -f -", strings.Replace(serverList, "spec:\n      selector", "spec:\n      minReadySeconds: 1\n      selector", 1), "service/s unchanged.*statefulset.apps/s configured")
	k.prints("get pods -o wide", "", `NAME +READY +STATUS +RESTARTS +AGE +IP +NODE\ns-0 +1/1 +Running +0 +\S+ +198\S+ +node-\d`)
	k.prints("get pvc,pv,sc,nodes", "", `data-s-0 +Bound +pvc-\S+ +1Gi +RWO +standard.*Delete +Bound +default/data-s-0.*standard \(default\).*node-3 +Ready`)
	k.prints("get all", "", `pod/s-0.*service/s +ClusterIP .* 80/TCP.*statefulset.apps/s +1/1`)
	k.prints("get events --sort-by=.lastTimestamp", "", `SuccessfulCreate +statefulset/s`)
	k.prints("describe pod/s-0 sts/s pvc/data-s-0 svc/s node/node-1 ns/default", "", `Status: +Running.*Events:.*Scheduled.*1 Running.*Used By: +s-0`)
	k.prints("explain statefulset.spec.volumeClaimTemplates", "", "list of claims that pods are allowed to reference.*spec")
	k.prints("api-resources", "", `statefulsets +sts +apps/v1 +true +StatefulSet`)
	k.prints("auth can-i delete nodes -A", "", "yes")
	k.prints("logs s-0", "", "^hello\n$")
	k.prints("get --raw /api/v1/namespaces/default/pods/s-0:8080/proxy/a/", "", "^s-0 /a/\n$")
	k.prints("exec -i s-0 -- testprogram echo exit=0", "typed", "^typed$")
	k.fails("exec s-0 -- true", "", "executable file not found")
	k.forwards("svc/s :80", "s-0 /\n")
	k.prints(`patch pod s-0 -p {"metadata":{"labels":{"a":"b"}}}`, "", "patched")
	k.prints("scale sts/s --replicas=2", "", "scaled")
	k.prints("wait --for=jsonpath={.status.readyReplicas}=2 sts/s --timeout=1m", "", "condition met")
	k.prints("delete sts/s --cascade=foreground", "", "deleted")
	k.prints("get pods -o name", "", "^$")
}

func TestKubectlRollsOutAndDrains(t *testing.T) {
	k := newKubectl(t)
	k.prints("create deployment web --replicas=2 --image="+testprogram.Image, "", "created")
	k.prints("create pdb web --selector=app=web --min-available=0", "", "created")
	k.prints("rollout restart deploy/web", "", "restarted")
	k.prints("rollout status deploy/web --timeout=1m", "", "successfully rolled out")
	k.prints("cordon node-2", "", "cordoned")
	k.prints("drain node-1 --timeout=1m", "", "node/node-1 drained")
	k.prints("get pods --field-selector=spec.nodeName=node-1 -o name", "", "^$")
}

// forwards checks two connections through kubectl port-forward.
func (k kubectl) forwards(target, want string) {
	k.t.Helper()
	ctx, cancel := context.WithCancel(k.t.Context())
	defer cancel()
	cmd := k.command(ctx, "port-forward --address=127.0.0.1 "+target)
	output, err := cmd.StdoutPipe()
	noError(k.t, err)
	cmd.Stderr = cmd.Stdout
	noError(k.t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // It has been killed.
	}()
	first, _ := bufio.NewReader(output).ReadString('\n')
	address := regexp.MustCompile(`^Forwarding from (127.0.0.1:\d+)`).FindStringSubmatch(first)
	if address == nil {
		k.t.Fatalf("kubectl port-forward began with %q", first)
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for range 2 {
		response, err := client.Get("http://" + address[1])
		noError(k.t, err)
		body, err := io.ReadAll(response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || string(body) != want {
			k.t.Errorf("through the forwarded port: got %q, %v; want %q", body, err, want)
		}
	}
}
