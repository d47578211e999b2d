package decide

import (
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// discountOverrides keeps status from saying Mutual of members that do not check their callers against the cluster's
// authorities. The CRD refuses such options, but a cluster that has them from an earlier release keeps them.
func (d *decider) discountOverrides(s v1alpha1.TLSStatus) v1alpha1.TLSStatus {
	for _, flag := range []string{"--trusted-ca-file=", "--peer-trusted-ca-file="} {
		m := d.first(func(m *member) bool { return m.pod != nil && overrides(m.pod.Spec.Containers[0].Command, flag) })
		if m != nil && s.Encryption == v1alpha1.EncryptionMutual {
			s.Encryption = v1alpha1.EncryptionPartial
			s.Warning = "Member " + m.name + " may admit anyone, since etcdOptions has replaced the authorities that it trusts: remove " + strings.TrimSuffix(flag, "=")
		}
	}
	return s
}

// overrides says whether a command gives a flag again with another value. etcd takes the last.
func overrides(command []string, flag string) bool {
	given := slices.DeleteFunc(slices.Clone(command), func(arg string) bool { return !strings.HasPrefix(arg, flag) })
	return len(given) > 1 && given[0] != given[len(given)-1]
}
