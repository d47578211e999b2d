package play

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
	"github.com/holdfast-etcd/holdfast/sim"
)

const (
	fieldManager = "holdfast-chaos"
	// RestStep changes nothing, and only makes a checkpoint.
	RestStep = "the cluster comes to rest"
)

func objectSteps() []Step {
	return topic("Changes",
		define(Action, `these objects are applied:`, `these objects are applied:`, func(ctx context.Context, s *Session, args []string) error {
			objects, err := sim.ParseManifests([]byte(args[0]))
			return cmp.Or(err, s.each(ctx, objects, s.apply))
		}),
		define(Action, `the objects of "([^"]+)" are (applied)`, `the objects of "config/samples/demo.yaml" are applied`, changeObjectsOf),
		define(Action, `the objects of "([^"]+)" are (deleted)`, `the objects of "config/samples/demo.yaml" are deleted`, changeObjectsOf),
		define(Action, `(\S+) of `+objectName+` is set to (.+)`, `spec.size of Database "demo" is set to 3`, setField),
		define(Action, objectName+` is patched with:`, `Database "demo" is patched with:`, func(ctx context.Context, s *Session, args []string) error {
			patch, err := yaml.YAMLToJSONStrict([]byte(args[2]))
			if err != nil {
				return err
			}
			return s.patch(ctx, args[0], args[1], patch)
		}),
		define(Action, objectName+` is deleted`, `Database "demo" is deleted`, func(ctx context.Context, s *Session, args []string) error {
			obj, err := s.object(args[0], args[1])
			if err != nil {
				return err
			}
			return s.each(ctx, []*unstructured.Unstructured{obj}, s.delete)
		}),
		define(Action, `the command "(.+)" is run`, `the command "kubectl scale database/demo --replicas=3" is run`, func(ctx context.Context, s *Session, args []string) error {
			_, err := s.command(ctx, args[0])
			return err
		}),
		define(Action, RestStep, RestStep, func(context.Context, *Session, []string) error { return nil }),
	)
}

func changeObjectsOf(ctx context.Context, s *Session, args []string) error {
	objects, err := target.ReadObjects(s.Target.Path(args[0]))
	if err != nil {
		return err
	}
	if args[1] == "applied" {
		return s.each(ctx, objects, s.apply)
	}
	slices.Reverse(objects)
	return s.each(ctx, objects, s.delete)
}

// each sends a request for each object. It waits for a webhook that cannot be reached, as a user would.
func (s *Session) each(ctx context.Context, objects []*unstructured.Unstructured, send func(context.Context, *unstructured.Unstructured) error) error {
	for _, obj := range objects {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)) // The client drops it for a kind that has none.
		if err := s.await(ctx, func() error {
			err := send(ctx, obj.DeepCopy())
			if err != nil && (!apierrors.IsInternalError(err) || !strings.Contains(err.Error(), "webhook")) {
				return permanent{err}
			}
			return err
		}); err != nil {
			return fmt.Errorf("%s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

func (s *Session) apply(ctx context.Context, obj *unstructured.Unstructured) error {
	content, err := obj.MarshalJSON()
	if err != nil {
		return err
	}
	return s.Client.Patch(ctx, obj, client.RawPatch(types.ApplyPatchType, content),
		client.FieldOwner(fieldManager), client.ForceOwnership, client.FieldValidation(metav1.FieldValidationStrict))
}

func (s *Session) delete(ctx context.Context, obj *unstructured.Unstructured) error {
	return s.Client.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationBackground))
}

// patch sends a JSON patch if it is given a list, and otherwise a merge patch.
func (s *Session) patch(ctx context.Context, kind, name string, patch []byte) error {
	obj, err := s.object(kind, name)
	if err != nil {
		return err
	}
	format := types.MergePatchType
	if bytes.HasPrefix(patch, []byte("[")) {
		format = types.JSONPatchType
	}
	return s.each(ctx, []*unstructured.Unstructured{obj}, func(ctx context.Context, obj *unstructured.Unstructured) error {
		return s.Client.Patch(ctx, obj, client.RawPatch(format, patch), client.FieldOwner(fieldManager), client.FieldValidation(metav1.FieldValidationStrict))
	})
}

func setField(ctx context.Context, s *Session, args []string) error {
	if strings.ContainsAny(args[0], `[]\`) {
		return errors.New(`this step sets a field by names and dots alone: for an item of a list, or a key with a dot, use "is patched with:"`)
	}
	patch, err := yaml.YAMLToJSONStrict([]byte(args[3]))
	for _, field := range slices.Backward(strings.Split(strings.TrimPrefix(args[0], "."), ".")) {
		if err == nil {
			patch, err = json.Marshal(map[string]json.RawMessage{field: patch})
		}
	}
	if err != nil {
		return err
	}
	return s.patch(ctx, args[1], args[2], patch)
}

// command runs a line of the shell in the target's folder, with the cluster in KUBECONFIG, and returns what it printed.
func (s *Session) command(ctx context.Context, line string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", line)
	shell.Dir, shell.WaitDelay = s.Target.Dir, time.Second
	shell.Env = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig(), "KUBECACHEDIR="+s.Kubeconfig()+".cache")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	output, err := shell.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %.2000s", err, bytes.TrimSpace(output))
	}
	return string(output), nil
}
