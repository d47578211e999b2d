package sim_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim"
)

func TestFaultsAndTheJournalConcernOnlyTheirUser(t *testing.T) {
	cluster := sim.StartTest(t, sim.Options{Disable: sim.AllControllers()})
	cluster.APIUser("somebody-else").Inject(sim.FailRequests)
	admin := cluster.APIUser("admin")
	admin.OnWrite(func(w sim.Write) error {
		if w.Number > 20 {
			return errors.New("enough")
		}
		return nil
	}, func(sim.Write) {})

	maps := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().ConfigMaps("default")
	for n := 1; n <= 21; n++ {
		_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "m-"}}, metav1.CreateOptions{})
		if (err != nil) != (n == 21) {
			t.Fatalf("write %d gave %v", n, err)
		}
	}
	writes := admin.Writes()
	if len(writes) != 20 || admin.WriteAttempts() != 21 {
		t.Fatalf("%d attempts left the journal %v", admin.WriteAttempts(), writes)
	}
	if last := writes[19]; last.Verb != "create" || last.Resource != "configmaps" || last.Namespace != "default" || last.Number != 20 {
		t.Errorf("the last write is %+v", last)
	}
	if others := cluster.APIUser("somebody-else").Writes(); len(others) > 0 {
		t.Errorf("another user's journal has %v", others)
	}
}
