package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// admitted waits until a dry run of a pod with these fields satisfies a condition, since admission may lag behind its
// configuration.
func admitted(w *world, fields string, holds func(object) bool) (pod object) {
	w.t.Helper()
	w.eventually("the pod is admitted as expected", func() error {
		r := w.kind("v1 Pod").try(`{metadata: {name: p}, spec: {` + fields + `}}`)
		if pod = r.value; r.err == nil && !holds(pod) {
			return fmt.Errorf("it is %v", pod)
		}
		return r.err
	})
	return pod
}

func TestTheSystemsPriorityClassesExistAndAreReserved(t *testing.T) {
	w := newWorld(t)
	for class, value := range map[string]string{"system-cluster-critical": "2000000000", "system-node-critical": "2000001000"} {
		admitted(w, `priorityClassName: `+class+`, `+plainContainers, func(pod object) bool { return at(pod, "spec.priority") == value })
	}
	w.clusterKind("scheduling.k8s.io/v1 PriorityClass").try(`{metadata: {name: system-own}, value: 1}`).names(t, "metadata.name")
}

func TestAPodTakesItsPriorityFromItsClassAlone(t *testing.T) {
	w := newWorld(t)
	w.clusterKind("scheduling.k8s.io/v1 PriorityClass").createForCase(`{metadata: {name: ` + w.name("c") + `}, value: 7, preemptionPolicy: Never}`)
	fields := `priorityClassName: ` + w.name("c") + `, ` + plainContainers
	admitted(w, fields, func(pod object) bool { return at(pod, "spec.priority")+at(pod, "spec.preemptionPolicy") == `7"Never"` })
	w.kind("v1 Pod").try(`{metadata: {name: p}, spec: {priority: 8, `+fields+`}}`).refused(t, metav1.StatusReasonForbidden, "must not be provided in pod spec")
}

func TestAPodWithAMissingRuntimeClassIsRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").try(`{metadata: {name: p}, spec: {runtimeClassName: none, `+plainContainers+`}}`).refused(t, metav1.StatusReasonForbidden, `RuntimeClass "none" not found`)
}

func TestARuntimeClassAddsOverheadAndASelector(t *testing.T) {
	w := newWorld(t)
	w.clusterKind("node.k8s.io/v1 RuntimeClass").createForCase(`{metadata: {name: ` + w.name("c") + `}, handler: h, overhead: {podFixed: {cpu: 10m}}, scheduling: {nodeSelector: {a: b}}}`)
	pod := admitted(w, `runtimeClassName: `+w.name("c")+`, `+plainContainers, func(object) bool { return true })
	same(t, "overhead and selector", at(pod, "spec.overhead")+at(pod, "spec.nodeSelector"), `{"cpu":"10m"}{"a":"b"}`)
}

func TestAPodsLabelKeysJoinItsAffinitysSelector(t *testing.T) {
	pod := newWorld(t).kind("v1 Pod").try(`{metadata: {name: p, labels: {group: a}}, spec: {` + plainContainers +
		`, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, mismatchLabelKeys: [group]}]}}}}`).must(t)
	require.Contains(t, at(pod, "spec.affinity"), `{"key":"group","operator":"NotIn","values":["a"]}`)
}

func TestANewNodeIsTaintedUntilItIsReady(t *testing.T) {
	w := newWorld(t)
	same(t, "the taints", at(w.clusterKind("v1 Node").try(`metadata: {name: `+w.name("n")+`}`).must(t), "spec.taints"), `[{"effect":"NoSchedule","key":"node.kubernetes.io/not-ready"}]`)
}

func limit(w *world, item string) object {
	w.t.Helper()
	return w.kind("v1 LimitRange").create(`{metadata: {name: l}, spec: {limits: [` + item + `]}}`).must(w.t)
}

func TestALimitRangeTakesItsDefaultsFromItsMaximum(t *testing.T) {
	same(t, "the limits", at(limit(newWorld(t), `{type: Container, max: {cpu: 1}}`), "spec.limits"), `[{"default":{"cpu":"1"},"defaultRequest":{"cpu":"1"},"max":{"cpu":"1"},"type":"Container"}]`)
}

func TestALimitRangeGivesContainersTheirResources(t *testing.T) {
	w := newWorld(t)
	limit(w, `{type: Container, default: {memory: 64Mi}, defaultRequest: {memory: 32Mi}}`)
	pod := admitted(w, plainContainers, func(pod object) bool {
		return strings.Contains(at(pod, "spec.containers"), `"resources":{"limits":{"memory":"64Mi"},"requests":{"memory":"32Mi"}}`)
	})
	same(t, "the annotation", pod.GetAnnotations()["kubernetes.io/limit-ranger"], "LimitRanger plugin set: memory request for container c; memory limit for container c")
}

func TestALimitRangeRefusesAContainerOutsideIt(t *testing.T) {
	w := newWorld(t)
	limit(w, `{type: Container, max: {cpu: 1}}`)
	try := func() result[object] {
		return w.kind("v1 Pod").try(`{metadata: {name: p}, spec: {containers: [{name: c, image: i, resources: {limits: {cpu: 2}}}]}}`)
	}
	untilRefused(w, func() error { return try().err })
	try().refused(t, metav1.StatusReasonForbidden, "maximum cpu usage per Container is 1, but limit is 2")
}

func TestALimitRangeRefusesAClaimOutsideIt(t *testing.T) {
	w := newWorld(t)
	limit(w, `{type: PersistentVolumeClaim, min: {storage: 1Gi}}`)
	try := func() error {
		return got(w.claimAPI().Create(w.ctx, claimOf("c", "standard", "1Mi"), metav1.CreateOptions{DryRun: dryRun})).err
	}
	untilRefused(w, try)
	refused(t, try(), metav1.StatusReasonForbidden, "minimum storage usage per PersistentVolumeClaim is 1Gi, but request is 1Mi")
}

func TestAQuotaCountsObjectsOfAnyKind(t *testing.T) {
	w := newWorld(t)
	setQuota(w, "count/secrets", "1")
	w.kind("v1 Secret").create(`metadata: {name: a}`).must(t)
	awaitUsed(w, "count/secrets", "1")
	w.kind("v1 Secret").create(`metadata: {name: b}`).refused(t, metav1.StatusReasonForbidden, "exceeded quota: q, requested: count/secrets=1")
}

func TestAQuotaWithAScopeCountsOnlyItsPods(t *testing.T) {
	w := newWorld(t)
	w.kind("v1 ResourceQuota").create(`{metadata: {name: q}, spec: {hard: {pods: 0}, scopes: [Terminating]}}`).must(t)
	awaitUsed(w, "pods", "0")
	try := func(fields string) result[object] {
		return w.kind("v1 Pod").try(`{metadata: {name: p}, spec: {` + fields + plainContainers + `}}`)
	}
	untilRefused(w, func() error { return try("activeDeadlineSeconds: 5, ").err })
	try("").must(t)
}

func TestAPolicyReadsItsParameters(t *testing.T) {
	w := newWorld(t)
	w.kind("v1 ConfigMap").create(`{metadata: {name: rules}, data: {banned: bad}}`).must(t)
	w.clusterKind("admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy").createForCase(`{metadata: {name: ` + w.ns + `}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap},
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]},
  validations: [{expression: "object.metadata.name != params.data.banned", message: it is banned}]}}`)
	w.clusterKind("admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding").createForCase(fmt.Sprintf(`{metadata: {name: %s}, spec: {policyName: %[1]s, validationActions: [Deny],
  paramRef: {name: rules, parameterNotFoundAction: Allow}, matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}}}`, w.ns))
	w.eventually("the policy applies", func() error {
		if err := w.kind("v1 Secret").try(`metadata: {name: bad}`).err; err == nil || !strings.Contains(err.Error(), "it is banned") {
			return fmt.Errorf("the outcome is %w", err)
		}
		return nil
	})
	w.kind("v1 Secret").try(`metadata: {name: good}`).must(t)
}
