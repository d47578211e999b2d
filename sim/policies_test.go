package sim_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

func TestNetworkPoliciesIsolatePodsInEachDirection(t *testing.T) {
	s := newSite(t, sim.Options{Images: testImages()})
	for _, name := range []string{"db", "web", "other"} {
		s.pod(name, `image: "`+testprogram.Image+`", args: ["serve=:80", "serve=:81"], ports: [{name: http, containerPort: 80}], readinessProbe: {tcpSocket: {port: 81}}`, "")
	}
	const from = `podSelector: {matchLabels: {app: db}}, ingress: [{from: [%s]%s}]`
	other := s.awaitPod("other", isReady).Status.PodIP
	// Each row says whether web reaches the ports 80 and 81 of db, whether other reaches its 80, and whether db reaches web.
	for spec, want := range map[string][4]bool{
		`podSelector: {matchLabels: {app: none}}`:                                                                     {true, true, true, true},
		`podSelector: {matchLabels: {app: db}}`:                                                                       {false, false, false, true},
		fmt.Sprintf(from, `{podSelector: {matchLabels: {app: web}}}`, `, ports: [{port: http}]`):                      {true, false, false, true},
		fmt.Sprintf(from, `{namespaceSelector: {}}`, `, ports: [{port: 81, endPort: 90}, {port: 80, protocol: UDP}]`): {false, true, false, true},
		fmt.Sprintf(from, `{namespaceSelector: {matchLabels: {team: a}}, podSelector: {}}`, ""):                       {false, false, false, true},
		fmt.Sprintf(from, `{ipBlock: {cidr: 198.18.0.0/16, except: [`+other+`/32]}}`, ""):                             {true, true, false, true},
		`podSelector: {matchLabels: {app: web}}, policyTypes: [Egress], egress: [{ports: [{port: 81}]}]`:              {false, true, true, true},
	} {
		s.apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, spec: {%s}}`, spec)
		assert.Equal(t, want, [4]bool{s.reaches("web", "db", 80), s.reaches("web", "db", 81), s.reaches("other", "db", 80), s.reaches("db", "web", 80)}, spec)
		require.NoError(t, s.client.NetworkingV1().NetworkPolicies("default").Delete(t.Context(), "p", metav1.DeleteOptions{}))
	}
}
