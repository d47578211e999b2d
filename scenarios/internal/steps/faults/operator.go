package faults

import (
	"errors"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/config"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps/cluster"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

const (
	// FaultStopped and the constants below are the keys of these faults in [scene.Scene.Faults].
	FaultStopped     = "the operator is stopped"
	faultUninstalled = "the CRD is deleted"
	faultCrashing    = "the operator keeps crashing"
	faultStaleCache  = "the operator's cache is stale"
)

func operatorSteps() []step.Step {
	const control = world.OperatorControl
	return step.Topic("The operator", false,
		step.New(`the operator is stopped`, `the operator is stopped`, StopOperator, control),
		step.New(`the operator is started`, `the operator is started`, func(s *scene.Scene) error { return s.EndFault(FaultStopped) }, control),
		step.New(`the CRD is deleted`, `the CRD is deleted`, deleteCRD, control),
		step.New(`the CRD is installed again`, `the CRD is installed again`, func(s *scene.Scene) error { return s.EndFault(faultUninstalled) }, control),
		step.New(`the operator crashes after each of its writes`, `the operator crashes after each of its writes`, keepCrashing, world.Staging),
		step.New(`the operator has crashed at least (\d+) times`, `the operator has crashed at least 10 times`, hasCrashed, world.Staging),
		step.New(`the operator restarts on a cache that shows the old cluster terminating`, `the operator restarts on a cache that shows the old cluster terminating`, restartStale, world.Staging),
	)
}

// StopOperator stops the operator until the fault [FaultStopped] is ended.
func StopOperator(s *scene.Scene) error {
	s.Faults[FaultStopped] = func() error { return s.World.StartOperator(s.Ctx) }
	return s.World.StopOperator(s.Ctx)
}

func restartOperator(s *scene.Scene) error {
	return errors.Join(s.World.StopOperator(s.Ctx), s.World.StartOperator(s.Ctx))
}

// deleteCRD deletes the CRD of EtcdCluster, and arranges for it to be installed again when the fault ends. It refuses
// if that would delete a cluster outside the scenario's namespace.
func deleteCRD(s *scene.Scene) error {
	content, err := fs.ReadFile(config.Files(), "crd/etcd.holdfast.dev_etcdclusters.yaml")
	if err != nil {
		return err
	}
	crd := &unstructured.Unstructured{}
	var all v1alpha1.EtcdClusterList
	if err := errors.Join(yaml.Unmarshal(content, crd), s.Kube.List(s.Ctx, &all)); err != nil {
		return err
	}
	for _, c := range all.Items {
		if c.Namespace != s.Namespace() {
			return errors.New("deleting the CRD would delete " + c.Namespace + "/" + c.Name + ", which is not this scenario's")
		}
	}
	s.Faults[faultUninstalled] = func() error {
		// The operator must run, since the CRD stays until the finalizers of its objects are removed.
		if err := errors.Join(s.World.StartOperator(s.Ctx), s.AwaitGone(crd.DeepCopy())); err != nil {
			return err
		}
		s.Recorder.Sync()
		resume := s.Recorder.Suspend(&v1alpha1.EtcdClusterList{})
		if err := s.Kube.Create(s.Ctx, crd.DeepCopy()); err != nil {
			return err
		}
		probe, err := cluster.BuildManifest(s, "probe", "{}")
		if err != nil {
			return err
		}
		err = s.Eventually("the CRD to be served", func() error { return s.Kube.Create(s.Ctx, probe.DeepCopy(), client.DryRunAll) })
		return errors.Join(err, resume(), restartOperator(s))
	}
	for _, c := range s.Clusters {
		c.Record.Note(func(c *recorder.Cluster) { c.Abandoned = true })
	}
	return s.Kube.Delete(s.Ctx, crd.DeepCopy())
}

func keepCrashing(s *scene.Scene) error {
	var undo func()
	stateOf(s).crashes, undo = s.World.CrashAfterEachWrite()
	s.AddFault(faultCrashing, undo)
	return nil
}

func hasCrashed(s *scene.Scene, times int) error {
	if err := s.EndFault(faultCrashing); err != nil {
		return err
	}
	return scene.Expect(stateOf(s).crashes() >= times, "expected at least %d crashes\nfound: %d", times, stateOf(s).crashes())
}

func restartStale(s *scene.Scene) error {
	if cluster.LastDeleted(s) == nil {
		return errors.New("no cluster has been deleted")
	}
	thaw := s.World.FreezeCache(cluster.LastDeleted(s))
	s.Faults[faultStaleCache] = func() error {
		thaw()
		return restartOperator(s)
	}
	// Edit the spec while the operator is stopped, and then wait for Progressing=False at the new generation. That
	// status shows that the restarted operator has reconciled with its stale cache.
	if err := errors.Join(s.World.StopOperator(s.Ctx), cluster.SetField(s, "storage.whenScaled", "Delete"), s.World.StartOperator(s.Ctx)); err != nil {
		return err
	}
	return cluster.AwaitCondition(s, v1alpha1.ConditionProgressing, "False", "", "")
}
