package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file checks the defaults and the validation of built-in kinds, as their users meet them. Package differential
// goes through every field.

// kind returns the client of a namespaced built-in kind, such as "apps/v1 Deployment".
func (w *world) kind(name string) objects {
	version, kind, _ := strings.Cut(name, " ")
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(version, kind))
	return w.objects(resource, kind, w.ns)
}

// clusterKind is kind for one that has no namespace.
func (w *world) clusterKind(name string) objects {
	o := w.kind(name)
	return w.objects(o.name, o.kind, "")
}

// names checks that a write was refused as invalid, and that the refusal names a field.
func (r result[T]) names(t *testing.T, field string) {
	t.Helper()
	refusal, ok := errors.AsType[*apierrors.StatusError](r.err)
	if !ok || !apierrors.IsInvalid(refusal) || !slices.ContainsFunc(refusal.ErrStatus.Details.Causes, func(c metav1.StatusCause) bool { return c.Field == field }) {
		t.Errorf("got %v\nwant a refusal that names %s", r.err, field)
	}
}

// refuses puts each typo into a format, and expects the field that it maps to.
func (o objects) refuses(format string, typos map[string]string) {
	o.w.t.Helper()
	for typo, field := range typos {
		o.try("{metadata: {name: x}, "+fmt.Sprintf(format, typo)+"}").names(o.w.t, field)
	}
}

const (
	plainContainers = `containers: [{name: c, image: i}]`
	// unplaced is a selector and a template whose pods fit on no node.
	unplaced = `selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {nodeSelector: {none: none}, ` + plainContainers + `}}`
	onceOnly = `template: {spec: {restartPolicy: Never, ` + plainContainers + `}}`
)

func TestContainerPortTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {containers: [{name: c, image: i, ports: [%s]}]}`, map[string]string{
		`{containerPort: 80, protocol: tcp}`:                                 "spec.containers[0].ports[0].protocol",
		`{containerPort: 70000}`:                                             "spec.containers[0].ports[0].containerPort",
		`{containerPort: 80, hostPort: 8}, {containerPort: 81, hostPort: 8}`: "spec.containers[0].ports[1].hostPort",
	})
}

func TestVariableTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {containers: [{name: c, image: i, env: [{name: A, valueFrom: {%s}}]}]}`, map[string]string{
		`fieldRef: {fieldPath: status.podIp}`: "spec.containers[0].env[0].valueFrom.fieldRef.fieldPath",
		`secretKeyRef: {name: s}`:             "spec.containers[0].env[0].valueFrom.secretKeyRef.key",
		`resourceFieldRef: {resource: cpu}`:   "spec.containers[0].env[0].valueFrom.resourceFieldRef.resource",
	})
}

func TestProbeAndHookTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {containers: [{name: c, image: i, %s}]}`, map[string]string{
		`readinessProbe: {httpGet: {port: "8080"}}`:           "spec.containers[0].readinessProbe.httpGet.port",
		`livenessProbe: {httpGet: {port: 80, scheme: https}}`: "spec.containers[0].livenessProbe.httpGet.scheme",
		`lifecycle: {preStop: {sleep: {seconds: 31}}}`:        "spec.containers[0].lifecycle.preStop.sleep",
	})
}

func TestVolumeTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {volumes: [{name: v, %s}], `+plainContainers+`}`, map[string]string{
		`configMap: {name: m, defaultMode: 644}`:               "spec.volumes[0].configMap.defaultMode",
		`secret: {secretName: s, items: [{key: a, path: /a}]}`: "spec.volumes[0].secret.items[0].path",
		`hostPath: {path: /a, type: directory}`:                "spec.volumes[0].hostPath.type",
	})
}

func TestResourceTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {containers: [{name: c, image: i, resources: {%s}}]}`, map[string]string{
		`limits: {mem: 1Gi}`:             "spec.containers[0].resources.limits[mem]",
		`requests: {example.com/gpu: 1}`: "spec.containers[0].resources.limits",
	})
}

func TestSchedulingTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {%s, `+plainContainers+`}`, map[string]string{
		`tolerations: [{key: a, effect: Noschedule}]`:                                         "spec.tolerations[0].effect",
		`affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}`: "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey",
	})
}

func TestSecurityContextTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Pod").refuses(`spec: {securityContext: {%s}, `+plainContainers+`}`, map[string]string{
		`runAsUser: -1`:                     "spec.securityContext.runAsUser",
		`seccompProfile: {type: Localhost}`: "spec.securityContext.seccompProfile.localhostProfile",
	})
}

func TestOnlyASidecarMayHaveAProbeAmongInitContainers(t *testing.T) {
	pods := newWorld(t).kind("v1 Pod")
	const format = `{metadata: {name: p}, spec: {initContainers: [{name: s, image: i, %sreadinessProbe: {tcpSocket: {port: 1}}}], ` + plainContainers + `}}`
	pods.try(fmt.Sprintf(format, "")).names(t, "spec.initContainers[0].readinessProbe")
	pods.try(fmt.Sprintf(format, "restartPolicy: Always, ")).must(t)
}

func TestAHooksRequestGetsItsDefaults(t *testing.T) {
	pod := newWorld(t).kind("v1 Pod").try(`{metadata: {name: p}, spec: {containers: [{name: c, image: i, lifecycle: {preStop: {httpGet: {port: 80}}}}]}}`).must(t)
	require.Contains(t, at(pod, "spec.containers"), `"preStop":{"httpGet":{"path":"/","port":80,"scheme":"HTTP"}}`)
}

func TestAFinalizerNeedsADomain(t *testing.T) {
	newWorld(t).kind("v1 ConfigMap").try(`metadata: {name: m, finalizers: [cleanup]}`).names(t, "metadata.finalizers[0]")
}

func TestServiceTyposAreRefused(t *testing.T) {
	newWorld(t).kind("v1 Service").refuses(`spec: {%s}`, map[string]string{
		`ports: [{port: 80, targetPort: "8080"}]`:              "spec.ports[0].targetPort",
		`ports: [{port: 80, protocol: tcp}]`:                   "spec.ports[0].protocol",
		`ports: [{port: 80, nodePort: 30080}]`:                 "spec.ports[0].nodePort",
		`ports: [{port: 80}], externalTrafficPolicy: Local`:    "spec.externalTrafficPolicy",
		`ports: [{port: 80}], type: NodePort, clusterIP: None`: "spec.clusterIPs[0]",
	})
}

func TestDeploymentTyposAreRefused(t *testing.T) {
	newWorld(t).kind("apps/v1 Deployment").refuses(`spec: {%s, `+unplaced+`}`, map[string]string{
		`strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0}}`: "spec.strategy.rollingUpdate.maxUnavailable",
		`minReadySeconds: 700`: "spec.progressDeadlineSeconds",
	})
}

func TestAnImpossibleStatusIsRefused(t *testing.T) {
	w := newWorld(t)
	for _, kind := range []string{"Deployment", "ReplicaSet", "StatefulSet"} {
		sets := w.kind("apps/v1 " + kind)
		sets.create(`{metadata: {name: s}, spec: {replicas: 0, ` + unplaced + `}}`).must(t)
		sets.patch("s", `{"status":{"replicas":1,"readyReplicas":2}}`, "status").names(t, "status.readyReplicas")
	}
}

func TestADaemonSetHasDefaultsAndAFixedSelector(t *testing.T) {
	sets := newWorld(t).kind("apps/v1 DaemonSet")
	set := sets.create(`{metadata: {name: s}, spec: {` + unplaced + `}}`).must(t)
	same(t, "the strategy", at(set, "spec.updateStrategy"), `{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1},"type":"RollingUpdate"}`)
	same(t, "the generation and the DNS policy", []any{set.GetGeneration(), at(set, "spec.template.spec.dnsPolicy")}, []any{int64(1), `"ClusterFirst"`})
	sets.patch("s", `{"spec":{"selector":{"matchLabels":{"a":"c"}},"template":{"metadata":{"labels":{"a":"c"}}}}}`).names(t, "spec.selector")
}

func TestACronJobHasDefaultsAndAValidSchedule(t *testing.T) {
	jobs := newWorld(t).kind("batch/v1 CronJob")
	job := jobs.try(`{metadata: {name: c}, spec: {schedule: "@daily", jobTemplate: {spec: {` + onceOnly + `}}}}`).must(t)
	for path, want := range map[string]string{"concurrencyPolicy": `"Allow"`, "suspend": "false", "successfulJobsHistoryLimit": "3", "jobTemplate.spec.backoffLimit": "null"} {
		same(t, path, at(job, "spec."+path), want)
	}
	jobs.refuses(`spec: {%s, jobTemplate: {spec: {`+onceOnly+`}}}`, map[string]string{`schedule: "0 0 * *"`: "spec.schedule", `schedule: "@daily", timeZone: Nowhere`: "spec.timeZone"})
}

func TestJobTyposAreRefused(t *testing.T) {
	newWorld(t).kind("batch/v1 Job").refuses(`spec: {%s}`, map[string]string{
		`template: {spec: {` + plainContainers + `}}`:          "spec.template.spec.restartPolicy",
		`completionMode: Indexed, parallelism: 2, ` + onceOnly: "spec.completions",
		`backoffLimitPerIndex: 1, ` + onceOnly:                 "spec.backoffLimitPerIndex",
	})
}

func TestASuspendedJobMayStillBePlaced(t *testing.T) {
	jobs := newWorld(t).kind("batch/v1 Job")
	jobs.create(`{metadata: {name: j}, spec: {suspend: true, ` + onceOnly + `}}`).must(t)
	jobs.patch("j", `{"spec":{"template":{"spec":{"nodeSelector":{"a":"b"}}}}}`).must(t)
	jobs.patch("j", `{"spec":{"template":{"spec":{"hostname":"h"}}}}`).names(t, "spec.template")
}

const autoscaled = `{metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 3%s}}`

func TestAnAutoscalerHasDefaults(t *testing.T) {
	autoscalers := newWorld(t).kind("autoscaling/v2 HorizontalPodAutoscaler")
	created := autoscalers.try(fmt.Sprintf(autoscaled, "")).must(t)
	same(t, "the least", at(created, "spec.minReplicas"), "1")
	same(t, "the metrics", at(created, "spec.metrics"), `[{"resource":{"name":"cpu","target":{"averageUtilization":80,"type":"Utilization"}},"type":"Resource"}]`)
	autoscalers.try(fmt.Sprintf(autoscaled, ", minReplicas: 4")).names(t, "spec.maxReplicas")
}

func TestAnAutoscalerLosesNothingAtItsFirstVersion(t *testing.T) {
	w := newWorld(t)
	first, second := w.kind("autoscaling/v1 HorizontalPodAutoscaler"), w.kind("autoscaling/v2 HorizontalPodAutoscaler")
	second.create(fmt.Sprintf(autoscaled, `, metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 60}}}]`)).must(t)
	same(t, "the target at v1", at(first.patch("a", `{"spec":{"targetCPUUtilizationPercentage":50}}`).must(t), "spec.targetCPUUtilizationPercentage"), "50")
	same(t, "the metrics at v2", at(second.get("a").must(t), "spec.metrics"), `[{"resource":{"name":"memory","target":{"averageUtilization":60,"type":"Utilization"}},"type":"Resource"},`+
		`{"resource":{"name":"cpu","target":{"averageUtilization":50,"type":"Utilization"}},"type":"Resource"}]`)
}

func TestANetworkPolicyHasDefaultsAndAGeneration(t *testing.T) {
	policies := newWorld(t).kind("networking.k8s.io/v1 NetworkPolicy")
	policy := policies.create(`{metadata: {name: p}, spec: {egress: [{ports: [{port: 53}]}]}}`).must(t)
	same(t, "the spec", at(policy, "spec"), `{"egress":[{"ports":[{"port":53,"protocol":"TCP"}]}],"podSelector":{},"policyTypes":["Ingress","Egress"]}`)
	same(t, "the generation after a change", policies.patch("p", `{"spec":{"egress":null}}`).must(t).GetGeneration(), 2)
	policies.refuses(`spec: {ingress: [{from: [%s]}]}`, map[string]string{`{ipBlock: {cidr: 192.0.2.1}}`: "spec.ingress[0].from[0].ipBlock.cidr", `{}`: "spec.ingress[0].from[0]"})
}

func TestIngressTyposAreRefused(t *testing.T) {
	newWorld(t).kind("networking.k8s.io/v1 Ingress").refuses(`spec: {rules: [{http: {paths: [{%s, backend: {service: {name: s, port: {number: 80}}}}]}}]}`, map[string]string{
		`path: /`:                     "spec.rules[0].http.paths[0].pathType",
		`path: api, pathType: Prefix`: "spec.rules[0].http.paths[0].path",
	})
}

func TestBudgetTyposAreRefused(t *testing.T) {
	newWorld(t).kind("policy/v1 PodDisruptionBudget").refuses(`spec: {%s}`, map[string]string{`minAvailable: "2"`: "spec.minAvailable", `maxUnavailable: 110%`: "spec.maxUnavailable"})
}

func TestBindingTyposAreRefused(t *testing.T) {
	newWorld(t).kind("rbac.authorization.k8s.io/v1 RoleBinding").refuses(`roleRef: {kind: ClusterRole, name: view}, subjects: [%s]`, map[string]string{
		`{kind: ServiceAccount, name: a, apiGroup: rbac.authorization.k8s.io}`: "subjects[0].apiGroup",
		`{kind: Serviceaccount, name: a}`:                                      "subjects[0].kind",
	})
}

func TestASecretMustHaveWhatItsTypeNeeds(t *testing.T) {
	newWorld(t).kind("v1 Secret").refuses(`%s`, map[string]string{
		`type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: text}`: "data[.dockerconfigjson]",
		`type: kubernetes.io/service-account-token`:                                   "metadata.annotations[kubernetes.io/service-account.name]",
	})
}

func TestAnEventMustBeInItsObjectsNamespace(t *testing.T) {
	newWorld(t).kind("v1 Event").refuses(`involvedObject: {%s}`, map[string]string{`kind: Pod, namespace: other, name: p`: "involvedObject.namespace"})
}

func TestWebhookTyposAreRefused(t *testing.T) {
	newWorld(t).clusterKind("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration").refuses(
		`webhooks: [{sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}}, %s}]`, map[string]string{
			`name: short`: "webhooks[0].name",
			`name: a.example.com, timeoutSeconds: 60`:                                  "webhooks[0].timeoutSeconds",
			`name: a.example.com, matchConditions: [{name: a, expression: "object."}]`: "webhooks[0].matchConditions[0].expression",
		})
}

func TestADataSourceIsMirroredOrDropped(t *testing.T) {
	claims := newWorld(t).kind("v1 PersistentVolumeClaim")
	const format = `{metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}, dataSource: {%s, name: a}}}`
	same(t, "the reference to a snapshot", at(claims.try(fmt.Sprintf(format, `apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot`)).must(t), "spec.dataSourceRef.kind"), `"VolumeSnapshot"`)
	same(t, "a source of another kind", at(claims.try(fmt.Sprintf(format, `apiGroup: example.com, kind: Backup`)).must(t), "spec.dataSource"), "null")
}

func TestADryRunMayCarryAResourceVersion(t *testing.T) {
	maps := newWorld(t).kind("v1 ConfigMap")
	maps.try(`metadata: {name: m, resourceVersion: "5"}`).must(t)
	require.ErrorContains(t, maps.create(`metadata: {name: m, resourceVersion: "5"}`).err, "resourceVersion should not be set")
}

func TestAnOwnerThatIsGivenTwiceIsKeptOnce(t *testing.T) {
	const owner = `{apiVersion: v1, kind: ConfigMap, name: o, uid: u, controller: true}`
	created := newWorld(t).kind("v1 ConfigMap").try(`metadata: {name: m, ownerReferences: [` + owner + `, ` + owner + `]}`).must(t)
	same(t, "the owners", len(created.GetOwnerReferences()), 1)
}
