package scenarios_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/server/v3/embed"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/plugin"
	"github.com/holdfast-etcd/holdfast/sim"
)

// nearTheRules are old specs whose plain copies would break one of the CRD's CEL rules.
const nearTheRules = `
{apiVersion: operator.etcd.io/v1alpha1, kind: EtcdCluster, metadata: {name: a}, spec: {size: 0, version: 3.7.0-rc.1,
  etcdOptions: [-name=x, --initial-cluster-token t, --discovery-srv=x, -debug, --log-level=],
  storageSpec: {accessModes: ReadWriteMany, pvcName: nfs, storageClassName: fast, volumeSizeRequest: "0"}}}
---
{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: b}, spec: {version: 3.5.0,
  backup: {backupIntervalInSecond: 1, maxBackups: 5000, pv: {volumeSizeInMB: 1}},
  pod: {persistentVolumeClaimSpec: {accessModes: [ReadOnlyMany, ReadWriteMany, ReadWriteOnce], volumeName: v, volumeMode: Filesystem,
    storageClassName: fast, selector: {matchLabels: {a: b}}, resources: {requests: {storage: 1}, limits: {storage: 2Gi}}}}}}
---
{apiVersion: operator.etcd.io/v1alpha1, kind: EtcdCluster, metadata: {name: c}, spec: {version: v3.5.18, storageSpec: {volumeSizeRequest: 1Gi},
  etcdOptions: [--client-cert-auth=false, --peer-trusted-ca-file=, --unsafe-no-fsync, --strict-reconfig-check=F, --max-snapshots=00, --quota-backend-bytes,
    --quota-backend-bytes=0, --quota-backend-bytes=0x4000000, --quota-backend-bytes=536870913, --quota-backend-bytes=536870912]}}
`

func TestTheCRDAcceptsAllThatConvertWrites(t *testing.T) {
	var converted bytes.Buffer
	args := []string{"convert", "-f", "../operator/internal/migration/convert/testdata", "-f", "-"}
	if err := plugin.Run(t.Context(), args, strings.NewReader(nearTheRules), &converted, io.Discard); err != nil {
		t.Fatal(err)
	}
	cluster := sim.StartTest(t, sim.Options{CRDPaths: []string{"../operator/config/crd"}, Disable: sim.AllControllers()})
	kube, err := client.New(cluster.Config(), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	accepted := 0
	for decoder := yaml.NewYAMLToJSONDecoder(&converted); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if object.GetKind() != "EtcdCluster" {
			continue
		}
		object.SetNamespace(metav1.NamespaceDefault)
		if err := kube.Create(t.Context(), &object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
			t.Errorf("%s: %v", object.GetName(), err)
		} else {
			accepted++
		}
	}
	if accepted < 8 {
		t.Errorf("%d clusters were accepted, and the input has at least 8", accepted)
	}
}

func TestConvertKnowsEveryFlagOfTheLinkedEtcd(t *testing.T) {
	flags := flag.NewFlagSet("etcd", flag.ContinueOnError)
	embed.NewConfig().AddFlags(flags)
	var input, notes bytes.Buffer
	flags.VisitAll(func(f *flag.Flag) {
		fmt.Fprintf(&input, "---\n{apiVersion: operator.etcd.io/v1alpha1, kind: EtcdCluster, metadata: {name: a}, spec: {version: v%s, etcdOptions: [--%s=1]}}\n", version.Version, f.Name)
	})
	if err := plugin.Run(t.Context(), []string{"convert", "-f", "-"}, &input, io.Discard, &notes); err != nil {
		t.Fatal(err)
	}
	for note := range strings.Lines(notes.String()) {
		if strings.Contains(note, "has no flag") || strings.Contains(note, "not known here") {
			t.Error(note)
		}
	}
}
