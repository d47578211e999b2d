package sim_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clienttesting "k8s.io/client-go/testing"

	"github.com/holdfast-etcd/holdfast/sim"
)

func ExampleCluster_PrependReactor() {
	ctx := context.Background()
	cluster, err := sim.Start(ctx, sim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	secrets := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Secrets("default")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key"}}

	remove := cluster.PrependReactor("create", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewServiceUnavailable("not now")
	})
	_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	fmt.Println(err)

	remove()
	_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	fmt.Println(err)

	if err := cluster.Stop(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// not now
	// <nil>
}
