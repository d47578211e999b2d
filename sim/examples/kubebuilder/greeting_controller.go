package kubebuilder

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GreetingReconciler creates and updates the ConfigMap of each Greeting.
type GreetingReconciler struct{ client.Client }

// SetupWithManager registers the controller.
func (r *GreetingReconciler) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&Greeting{}).Owns(&corev1.ConfigMap{}).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *GreetingReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var greeting Greeting
	if err := r.Get(ctx, request.NamespacedName, &greeting); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	greeting.Status.Text = greeting.Spec.Word + ", " + greeting.Spec.Whom
	card := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: greeting.Namespace, Name: greeting.Name}}
	if _, err := ctrl.CreateOrUpdate(ctx, r.Client, card, func() error {
		card.Data = map[string]string{"text": greeting.Status.Text}
		return ctrl.SetControllerReference(&greeting, card, r.Scheme())
	}); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.Status().Update(ctx, &greeting)
}
