package tls

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// Status returns status.tls. It says Mutual only if both the applied spec and every running pod demand certificates.
func Status(v *view.View) v1alpha1.TLSStatus {
	s := v.Cluster.Status.TLS
	if v.State.Version != 0 {
		s = encryptionStatus(v)
	}
	// The CRD refuses options that replace the trusted CAs, but a cluster from an earlier release may have them.
	for _, flag := range []string{"--trusted-ca-file=", "--peer-trusted-ca-file="} {
		m := v.Members.First(func(m *view.Member) bool { return m.Pod != nil && overrides(m.Pod.Spec.Containers[0].Command, flag) })
		if m != nil && s.Encryption == v1alpha1.EncryptionMutual {
			s.Encryption = v1alpha1.EncryptionPartial
			s.Warning = "Member " + m.Name + " may admit anyone, since etcdOptions has replaced the authorities that it trusts: remove " + strings.TrimSuffix(flag, "=")
		}
	}
	return s
}

func encryptionStatus(v *view.View) v1alpha1.TLSStatus {
	process := v.State.Applied.Process
	some, all := process.TLS != nil, process.Scheme() == "https" || AwaitsCertificates(v) || v.Migration.HasTLS()
	for _, pod := range v.Pods {
		if v.Migration.HasTLS() && render.IsLegacyPod(pod) {
			continue
		}
		t := render.TLSOf(pod)
		some, all = some || t != nil, all && t != nil && !t.Mixed
	}
	s := v1alpha1.TLSStatus{Encryption: v1alpha1.EncryptionMutual}
	if !all && some {
		s.Encryption, s.Warning = v1alpha1.EncryptionPartial, "Members still take plain text, from anyone who can reach them"
	} else if !all {
		s.Encryption, s.Warning = v1alpha1.EncryptionNone, "Traffic is not encrypted, and anyone who can reach the pods can read and write: set spec.tls.enabled to true"
	}
	if secret := v.Secrets[v.Names.ClientSecret()]; secret != nil && v.Names.Owns(secret) {
		s.ClientSecretName = secret.Name
	}
	if _, inUse, _ := v.Names.ReadSecrets(v.Secrets); !inUse.NotAfter().IsZero() {
		s.NotAfter = new(metav1.NewTime(inUse.NotAfter()))
	}
	return s
}

// overrides says whether a command gives a flag a second time with another value. etcd takes the last.
func overrides(command []string, flag string) bool {
	given := slices.DeleteFunc(slices.Clone(command), func(arg string) bool { return !strings.HasPrefix(arg, flag) })
	return len(given) > 1 && given[0] != given[len(given)-1]
}
