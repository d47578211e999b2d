package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func waitSteps() []Step {
	return topic("Waits",
		define(Wait, objectName+` exists`, `StatefulSet "demo" exists`, func(ctx context.Context, s *Session, args []string) error {
			_, err := s.get(ctx, args[0], args[1])
			return err
		}),
		define(Wait, objectName+` is gone`, `Pod "demo-2" is gone`, isGone),
		define(Wait, objectName+` has the condition (\S+?)(?:=(True|False|Unknown))?`, `Database "demo" has the condition Ready`, hasCondition),
		define(Wait, `(\S+) of `+objectName+` (?:is|becomes) (.+)`, `status.readyReplicas of StatefulSet "demo" is 3`, func(ctx context.Context, s *Session, args []string) error {
			want := args[3]
			if unquoted, err := strconv.Unquote(want); err == nil {
				want = unquoted
			}
			return s.fieldIs(ctx, args[1], args[2], args[0], want)
		}),
		define(Wait, `(\d+) pods? (?:is|are) ready(?: in namespace "([^"]+)")?`, `3 pods are ready`, podsReady),
		define(Wait, `the command "(.+)" prints "(.*)"`, `the command "kubectl exec demo-0 -- cat /data/greeting" prints "hello"`, func(ctx context.Context, s *Session, args []string) error {
			output, err := s.command(ctx, args[0])
			if err == nil && !strings.Contains(output, args[1]) {
				err = fmt.Errorf("it prints %.2000q", output)
			}
			return err
		}),
	)
}

func (s *Session) get(ctx context.Context, kind, name string) (*unstructured.Unstructured, error) {
	obj, err := s.object(kind, name)
	if err != nil {
		return nil, err
	}
	return obj, s.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
}

func isGone(ctx context.Context, s *Session, args []string) error {
	obj, err := s.get(ctx, args[0], args[1])
	if err == nil {
		return fmt.Errorf("it is there, with the finalizers %q", obj.GetFinalizers())
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// hasCondition passes over a condition that says that it is of an earlier generation, as kubectl wait does.
func hasCondition(ctx context.Context, s *Session, args []string) error {
	obj, err := s.get(ctx, args[0], args[1])
	if err != nil {
		return err
	}
	conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
	var others []string
	for _, item := range conditions {
		c, _ := item.(map[string]any)
		if others = append(others, fmt.Sprint(c["type"])); c["type"] != args[2] {
			continue
		}
		if observed, says := c["observedGeneration"].(int64); says && observed < obj.GetGeneration() {
			return errors.New("the condition is of an earlier generation")
		}
		if c["status"] != cmp.Or(args[3], "True") {
			return fmt.Errorf("it is %v, with the reason %v: %v", c["status"], c["reason"], c["message"])
		}
		return nil
	}
	return fmt.Errorf("its conditions are only %q", others)
}

func (s *Session) fieldIs(ctx context.Context, kind, name, path, want string) error {
	parser := jsonpath.New(path).AllowMissingKeys(true)
	if err := parser.Parse("{." + strings.TrimPrefix(path, ".") + "}"); err != nil {
		return permanent{fmt.Errorf("%s is no JSONPath: %w", path, err)}
	}
	obj, err := s.get(ctx, kind, name)
	if err != nil {
		return err
	}
	var got strings.Builder
	if err := parser.Execute(&got, obj.Object); err != nil || got.String() == want {
		return err
	}
	if got.Len() == 0 {
		return errors.New("it is not set")
	}
	return fmt.Errorf("it is %.500s", got.String())
}

// podsReady requires the namespace to have exactly so many pods, all of them ready. Finished pods and the operator's own
// do not count.
func podsReady(ctx context.Context, s *Session, args []string) error {
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(cmp.Or(args[1], metav1.NamespaceDefault))); err != nil {
		return err
	}
	var ready, others []string
	for _, pod := range pods.Items {
		if o := s.Target.Operator; pod.Status.Phase == corev1.PodSucceeded || pod.Namespace == o.Namespace && o.HasPod(pod.Name) {
			continue
		}
		list := &others
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil {
				list = &ready
			}
		}
		*list = append(*list, pod.Name)
	}
	if strconv.Itoa(len(ready)) != args[0] || len(others) > 0 {
		return fmt.Errorf("the pods %q are ready, and %q are not", ready, others)
	}
	return nil
}
