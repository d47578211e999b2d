package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const tokenDir = "/var/run/secrets/kubernetes.io/serviceaccount"

func createAccount(w *world, fields string) {
	w.t.Helper()
	w.kind("v1 ServiceAccount").create(`{metadata: {name: robot}, ` + fields + `}`).must(w.t)
}

func requestToken(w *world, spec authenticationv1.TokenRequestSpec) result[*authenticationv1.TokenRequest] {
	return got(w.client.CoreV1().ServiceAccounts(w.ns).CreateToken(w.ctx, "robot", &authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{}))
}

func reviewToken(w *world, token string, audiences ...string) authenticationv1.TokenReviewStatus {
	w.t.Helper()
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
	return got(w.client.AuthenticationV1().TokenReviews().Create(w.ctx, review, metav1.CreateOptions{})).must(w.t).Status
}

// withToken returns a client that has no credential but the token.
func withToken(w *world, token string) kubernetes.Interface {
	config := rest.AnonymousClientConfig(w.config)
	config.BearerToken = token
	return kubernetes.NewForConfigOrDie(config)
}

func TestEveryNamespaceHasTheServersAuthority(t *testing.T) {
	w := newWorld(t)
	hasAuthority := func(m *corev1.ConfigMap) bool { return m.Data["ca.crt"] == string(w.config.CAData) }
	until(w, w.mapAPI(), "kube-root-ca.crt", "has the authority", hasAuthority)
	w.patchMap("kube-root-ca.crt", `{"data":{"ca.crt":"spoilt"}}`).must(t)
	until(w, w.mapAPI(), "kube-root-ca.crt", "has it again", hasAuthority)
}

func TestAPodReachesTheAPIServerAsItsAccount(t *testing.T) {
	w := newWorld(t)
	createAccount(w, "")
	pod := w.pod("p", "whoami="+tokenDir, "show="+tokenDir+"/namespace", "say=end")
	pod.Spec.ServiceAccountName, pod.Spec.AutomountServiceAccountToken = "robot", nil
	w.start(pod)
	same(t, "the log", w.awaitLog("p", "end"), fmt.Sprintf("I am system:serviceaccount:%s:robot\n%[1]s\nend\n", w.ns))
}

func TestAnAccountDecidesOnItsTokenAndPullSecretsUnlessThePodDoes(t *testing.T) {
	w := newWorld(t)
	createAccount(w, `automountServiceAccountToken: false, imagePullSecrets: [{name: registry}]`)
	const format = `{metadata: {name: p}, spec: {serviceAccountName: robot, %s` + plainContainers + `}}`
	plain := w.kind("v1 Pod").try(fmt.Sprintf(format, "")).must(t)
	same(t, "volumes and secrets", []string{at(plain, "spec.volumes"), at(plain, "spec.imagePullSecrets")}, []string{"null", `[{"name":"registry"}]`})
	require.Contains(t, at(w.kind("v1 Pod").try(fmt.Sprintf(format, "automountServiceAccountToken: true, ")).must(t), "spec.containers"), tokenDir)
}

func TestARequestedTokenAuthenticatesAndSaysWhoItIs(t *testing.T) {
	w := newWorld(t)
	requestToken(w, authenticationv1.TokenRequestSpec{}).refused(t, metav1.StatusReasonNotFound, `"robot" not found`)
	createAccount(w, "")
	requestToken(w, authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(60))}).names(t, "spec.expirationSeconds")
	token := requestToken(w, authenticationv1.TokenRequestSpec{}).must(t).Status.Token
	who := got(withToken(w, token).AuthenticationV1().SelfSubjectReviews().Create(w.ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})).must(t).Status.UserInfo
	same(t, "the groups", who.Groups, []string{"system:serviceaccounts", "system:serviceaccounts:" + w.ns, "system:authenticated"})
	claims := got(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])).must(t)
	require.Contains(t, string(claims), `"sub":"system:serviceaccount:`+w.ns+`:robot"`)
}

func TestATokenForAnotherAudienceDoesNotOpenTheAPI(t *testing.T) {
	w := newWorld(t)
	createAccount(w, "")
	token := requestToken(w, authenticationv1.TokenRequestSpec{Audiences: []string{"vault"}}).must(t).Status.Token
	same(t, "its audiences", reviewToken(w, token, "vault", "other").Audiences, []string{"vault"})
	got(withToken(w, token).CoreV1().Pods(w.ns).List(w.ctx, metav1.ListOptions{})).refused(t, metav1.StatusReasonUnauthorized, "")
}

func TestATokenEndsWithWhatItIsBoundTo(t *testing.T) {
	w := newWorld(t)
	createAccount(w, "")
	w.kind("v1 Secret").create(`metadata: {name: s}`).must(t)
	bound := requestToken(w, authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: "s"}}).must(t)
	plain := requestToken(w, authenticationv1.TokenRequestSpec{}).must(t)
	for _, step := range []struct{ kind, name, token string }{{"Secret", "s", bound.Status.Token}, {"ServiceAccount", "robot", plain.Status.Token}} {
		same(t, "whether it is valid before", reviewToken(w, step.token).Authenticated, true)
		require.NoError(t, w.kind("v1 "+step.kind).delete(step.name))
		w.eventually("the token is refused", func() error {
			return map[bool]error{true: errors.New("it is valid")}[reviewToken(w, step.token).Authenticated]
		})
	}
}

func TestATokenSecretIsFilledInAndGoesWithItsAccount(t *testing.T) {
	w := newWorld(t)
	createAccount(w, "")
	w.kind("v1 Secret").create(`{metadata: {name: s, annotations: {kubernetes.io/service-account.name: robot}}, type: kubernetes.io/service-account-token}`).must(t)
	secrets := w.client.CoreV1().Secrets(w.ns)
	data := until(w, secrets, "s", "has a token", func(s *corev1.Secret) bool { return len(s.Data["token"]) > 0 }).Data
	same(t, "namespace and authority", []string{string(data["namespace"]), string(data["ca.crt"])}, []string{w.ns, string(w.config.CAData)})
	same(t, "the user", reviewToken(w, string(data["token"])).User.Username, "system:serviceaccount:"+w.ns+":robot")
	require.NoError(t, w.kind("v1 ServiceAccount").delete("robot"))
	untilGone(w, secrets, "s")
}

func TestOnlyHealthAndVersionAreServedToAStranger(t *testing.T) {
	w := newWorld(t)
	stranger := withToken(w, "").Discovery()
	same(t, "the minor version", got(stranger.ServerVersion()).must(t).Minor, "34")
	same(t, "the health", string(got(stranger.RESTClient().Get().AbsPath("/readyz").DoRaw(w.ctx)).must(t)), "ok")
	require.Error(t, stranger.RESTClient().Get().AbsPath("/api/v1/pods").Do(w.ctx).Error())
}

// bindRole gives the user named as the role that ClusterRole in the case's namespace, and waits until it may read pods.
func bindRole(w *world, role string) (may func(verb, group, resource string) bool) {
	w.kind("rbac.authorization.k8s.io/v1 RoleBinding").create(fmt.Sprintf(`{metadata: {name: %s}, roleRef: {kind: ClusterRole, name: %[1]s}, subjects: [{kind: User, name: %[1]s}]}`, role)).must(w.t)
	may = func(verb, group, resource string) bool {
		review := &authorizationv1.LocalSubjectAccessReview{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns}, Spec: authorizationv1.SubjectAccessReviewSpec{
			User: role, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: w.ns, Verb: verb, Group: group, Resource: resource},
		}}
		return got(w.client.AuthorizationV1().LocalSubjectAccessReviews(w.ns).Create(w.ctx, review, metav1.CreateOptions{})).must(w.t).Status.Allowed
	}
	w.eventually("the binding applies", func() error { return map[bool]error{false: errors.New("it does not")}[may("get", "", "pods")] })
	return may
}

func TestTheDefaultRolesGrantMoreInTurn(t *testing.T) {
	w := newWorld(t)
	for role, want := range map[string][]bool{"view": {false, false, false, false}, "edit": {true, true, false, false}, "admin": {true, true, true, false}} {
		may := bindRole(w, role)
		same(t, role+": secrets, deployments, roles and quotas", []bool{
			may("get", "", "secrets"), may("create", "apps", "deployments"), may("create", rbacv1.GroupName, "roles"), may("update", "", "resourcequotas"),
		}, want)
	}
}

func TestARoleThatIsAggregatedToViewReachesAdmin(t *testing.T) {
	w := newWorld(t)
	w.clusterKind("rbac.authorization.k8s.io/v1 ClusterRole").createForCase(fmt.Sprintf(
		`{metadata: {name: %s, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}, rules: [{apiGroups: [%s], resources: [widgets], verbs: [get]}]}`, w.name("r"), w.group()))
	until(w, w.client.RbacV1().ClusterRoles(), "admin", "has the rule", func(r *rbacv1.ClusterRole) bool {
		return slices.ContainsFunc(r.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, w.group()) })
	})
	same(t, "whether it applies", bindRole(w, "admin")("get", w.group(), "widgets"), true)
}

func TestAUserCanListItsOwnRules(t *testing.T) {
	w := newWorld(t)
	robot := granted(w, `{apiGroups: [""], resources: [secrets], verbs: [watch]}`)
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: w.ns}}
	rules := got(robot.AuthorizationV1().SelfSubjectRulesReviews().Create(w.ctx, review, metav1.CreateOptions{})).must(t).Status.ResourceRules
	require.Contains(t, rules, authorizationv1.ResourceRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"watch"}})
}

func TestASigningRequestIsApprovedOnlyThroughApproval(t *testing.T) {
	w := newWorld(t)
	key := got(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).must(t)
	request := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: got(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)).must(t)})
	requests, name := w.clusterKind("certificates.k8s.io/v1 CertificateSigningRequest"), w.name("r")
	requests.createForCase(fmt.Sprintf(`{metadata: {name: %s}, spec: {signerName: example.com/none, usages: [client auth], request: %s}}`, name, base64.StdEncoding.EncodeToString(request)))
	const approve = `{"status":{"conditions":[{"type":"Approved","status":"True"}]}}`
	requests.patch(name, approve, "status").names(t, "status.conditions")
	require.Contains(t, at(requests.patch(name, approve, "approval").must(t), "status.conditions"), `"type":"Approved"`)
	requests.patch(name, `{"status":{"conditions":null}}`, "approval").names(t, "status.conditions")
}
