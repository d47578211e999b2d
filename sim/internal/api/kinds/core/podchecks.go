package core

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
)

var podTypes = []check.Entry{
	check.Type[corev1.Pod]{Default: defaultPod, Check: func(f check.Field, pod *corev1.Pod) {
		for name, containers := range map[string][]corev1.Container{"containers": pod.Spec.Containers, "initContainers": pod.Spec.InitContainers} {
			for i, c := range containers {
				f.At("spec").At(name).Index(i).At("image").Is(c.Image, podspec.Trimmed)
			}
		}
		for i, v := range pod.Spec.Volumes {
			for j, source := range ptr.Deref(v.Projected, corev1.ProjectedVolumeSource{}).Sources {
				f.At("spec.volumes").Index(i).At("projected.sources").Index(j).At("serviceAccountToken").
					Forbid(source.ServiceAccountToken != nil && pod.Spec.ServiceAccountName == "", "must not be specified when serviceAccountName is not set")
			}
		}
	}},
	check.Type[corev1.PodStatus]{Fields: check.Fields{"nominatedNodeName": check.DNSSubdomain, "observedGeneration": check.NonNegative}},
	check.Type[corev1.PodCondition]{Fields: check.Fields{"type": check.QualifiedName.Required().Named("Type"), "observedGeneration": check.NonNegative}},
	check.Type[corev1.PodIP]{Fields: check.Fields{"ip": check.IP.Required().Named("")}},
	check.Type[corev1.HostIP]{Fields: check.Fields{"ip": check.IP.Required().Named("")}},
}

// defaultPod fills in the defaults that a Pod gets and a template does not.
func defaultPod(pod *corev1.Pod) {
	check.Default(&pod.Spec.EnableServiceLinks, new(true))
	if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil && *seconds < 0 {
		*seconds = 1
	}
	for _, c := range podspec.Containers(&pod.Spec) {
		if len(c.Resources.Limits) > 0 {
			requests := c.Resources.Limits.DeepCopy()
			maps.Copy(requests, c.Resources.Requests)
			c.Resources.Requests = requests
		}
		for i := range c.Ports {
			if pod.Spec.HostNetwork {
				check.Default(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
			}
		}
	}
	if s := &pod.Status; s.PodIP != "" && (len(s.PodIPs) == 0 || s.PodIPs[0].IP != s.PodIP) {
		s.PodIPs = []corev1.PodIP{{IP: s.PodIP}}
	} else if len(s.PodIPs) > 0 {
		s.PodIP = s.PodIPs[0].IP
	}
}

func preparePod(pod *corev1.Pod) {
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: cmp.Or(pod.Status.QOSClass, qosClass(pod))}
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	// The pod's own values of the label keys that its scheduling rules name become part of their selectors.
	narrow := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := pod.Labels[key]; ok && selector != nil {
				selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, c := range pod.Spec.TopologySpreadConstraints {
		narrow(c.LabelSelector, c.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	for _, a := range []corev1.PodAffinity{ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}), corev1.PodAffinity(ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}))} {
		terms := slices.Clone(a.RequiredDuringSchedulingIgnoredDuringExecution)
		for _, weighted := range a.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
		for _, term := range terms {
			narrow(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
			narrow(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
		}
	}
}

func qosClass(pod *corev1.Pod) corev1.PodQOSClass {
	some, all := false, true
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
			some = some || !request.IsZero() || !limit.IsZero()
			all = all && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case all:
		return corev1.PodQOSGuaranteed
	default:
		return corev1.PodQOSBurstable
	}
}

// validatePodUpdate refuses changes to immutable fields. It copies the changes that are allowed onto the old spec,
// which must then equal the new one.
func validatePodUpdate(f check.Field, pod, old *corev1.Pod) {
	spec, allowed := f.At("spec"), old.Spec.DeepCopy()
	if !f.Passes(func() {
		const why = "pod updates may not add or remove containers"
		spec.At("containers").Forbid(len(pod.Spec.Containers) != len(allowed.Containers), why)
		spec.At("initContainers").Forbid(len(pod.Spec.InitContainers) != len(allowed.InitContainers), why)
		seconds, before := pod.Spec.ActiveDeadlineSeconds, ptr.Deref(allowed.ActiveDeadlineSeconds, math.MaxInt32)
		spec.At("activeDeadlineSeconds").Is(seconds, check.Between(0, before))
	}) {
		return
	}
	spec.At("activeDeadlineSeconds").Forbid(pod.Spec.ActiveDeadlineSeconds == nil && allowed.ActiveDeadlineSeconds != nil, "must not be removed")
	for _, before := range allowed.Tolerations {
		spec.At("tolerations").Forbid(!slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&before) }),
			"existing toleration can not be modified except its tolerationSeconds")
	}
	for i, gate := range pod.Spec.SchedulingGates {
		spec.At("schedulingGates").Index(i).At("name").Forbid(!slices.Contains(allowed.SchedulingGates, gate), "only deletion is allowed, but found new scheduling gate '"+gate.Name+"'")
	}
	now := podspec.Containers(&pod.Spec)
	for i, c := range podspec.Containers(allowed) {
		c.Image = now[i].Image
	}
	if len(allowed.SchedulingGates) > 0 {
		// A pod that waits at a gate may still be narrowed to fewer nodes.
		for key, value := range allowed.NodeSelector {
			spec.At("nodeSelector").Want(pod.Spec.NodeSelector[key] == value, pod.Spec.NodeSelector, "only additions to spec.nodeSelector are allowed")
		}
		allowed.NodeSelector = pod.Spec.NodeSelector
		if pod.Spec.Affinity != nil {
			check.Default(&allowed.Affinity, &corev1.Affinity{})
			allowed.Affinity.NodeAffinity = pod.Spec.Affinity.NodeAffinity
		}
	}
	allowed.ActiveDeadlineSeconds, allowed.Tolerations, allowed.SchedulingGates = pod.Spec.ActiveDeadlineSeconds, pod.Spec.Tolerations, pod.Spec.SchedulingGates
	spec.Forbid(!equality.Semantic.DeepEqual(allowed, &pod.Spec), "pod updates may not change fields other than `spec.containers[*].image`,"+
		"`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"+
		"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)")
}

func validatePodStatus(f check.Field, pod, old *corev1.Pod) {
	s := &pod.Status
	f.At("status.qosClass").Immutable(s.QOSClass, old.Status.QOSClass)
	f.At("status.podIPs").Want(len(s.PodIPs) < 2 || netutils.IsIPv6String(s.PodIPs[0].IP) != netutils.IsIPv6String(s.PodIPs[1].IP), s.PodIPs, "may specify no more than one IP for each IP family")
	f.At("status.hostIPs").Want(len(s.HostIPs) < 2 || netutils.IsIPv6String(s.HostIPs[0].IP) != netutils.IsIPv6String(s.HostIPs[1].IP), s.HostIPs, "may specify no more than one IP for each IP family")
	if len(s.HostIPs) > 0 {
		f.At("status.hostIPs").Index(0).At("ip").Want(s.HostIPs[0].IP == s.HostIP, s.HostIPs[0].IP, "must be equal to `hostIP`")
	}
}
