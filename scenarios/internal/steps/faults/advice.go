package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

const (
	unknownPeer = "http://127.0.0.1:1"
	faultCordon = "a node is cordoned"
)

// adviceSteps returns the Gherkin steps that cause problems for which a status condition tells the user what to do, and
// the steps that follow that advice.
func adviceSteps() []step.Step {
	const node = world.NodeAccess
	return step.Topic("Troubles and their cures", true,
		step.New(`a value changes on the volume of (the leader|pod "[^"]*") alone`, `a value changes on the volume of pod "demo-1" alone`, corruptValue, node),
		step.New(`the volume of pod `+step.Name+` is given another history`, `the volume of pod "demo-2" is given another history`, giveOtherHistory, node),
		step.New(`the history of pod `+step.Name+` is named as the one to keep`, `the history of pod "demo-0" is named as the one to keep`, nameHistory, node),
		step.New(`the node of pod `+step.Name+` is cordoned`, `the node of pod "demo-1" is cordoned`, cordon, world.NodePower),
		step.New(`the node is uncordoned`, `the node is uncordoned`, func(s *scene.Scene) error { return s.EndFault(faultCordon) }, world.NodePower),
		step.New(`the volume of pod `+step.Name+` is deleted by force`, `the volume of pod "demo-1" is deleted by force`, forceVolume, world.ClusterWide),
		step.New(`a client (adds|removes) a learner that is no pod`, `a client adds a learner that is no pod`, changeUnknownLearner),
		step.New(`the cluster's annotation `+step.Name+` is (?:set to `+step.Name+`|removed)`, `the cluster's annotation "etcd.holdfast.dev/recover" is removed`, annotate),
		step.New(`the plan is garbled`, `the plan is garbled`, func(s *scene.Scene) error {
			return s.Merge(&corev1.ConfigMap{ObjectMeta: s.Cluster.Meta(s.Cluster.Key.Name + "-plan")}, `{"data":{"plan.json":"{"}}`)
		}),
	)
}

// corruptValue changes a value in one member's database file, as a failing disk would. It uses a key that the checks
// for lost data do not read.
func corruptValue(s *scene.Scene, phrase string) error {
	sound, corrupt := []byte("a value that is about to change"), []byte("a value that has just changed..")
	err := s.Cluster.Call("a key to be written", func(ctx context.Context, etcd traffic.Member) error {
		_, err := etcd.Put(ctx, &pb.PutRequest{Key: []byte("large/corrupt"), Value: sound})
		return err
	})
	if err != nil {
		return err
	}
	return s.Eventually("the value to reach the database of "+phrase, func() error {
		picked, err := WhileFrozen(s, phrase, func(pod *corev1.Pod, d world.Disk) error {
			content, err := d.Read(s.Ctx, DatabaseFile)
			if err = errors.Join(err, scene.Expect(bytes.Contains(content, sound), "it has not")); err != nil {
				return err
			}
			s.Cluster.Inject(pod.Name, recorder.Destroyed)
			return d.Write(s.Ctx, DatabaseFile, bytes.ReplaceAll(content, sound, corrupt))
		})
		return errors.Join(err, ResumePods(s, picked))
	})
}

// historyOn returns the content of a volume's identity.json, and the token in it. The token identifies the bootstrap,
// restore or recovery from which the member's data descends.
func historyOn(s *scene.Scene, d world.Disk) (identity []byte, history string, err error) {
	var fields struct{ Token string }
	if identity, err = d.Read(s.Ctx, IdentityFile); err == nil {
		err = json.Unmarshal(identity, &fields)
	}
	return identity, fields.Token, errors.Join(err, scene.Expect(fields.Token != "", "the volume has no history"))
}

func giveOtherHistory(s *scene.Scene, name string) error {
	picked, err := WhileFrozen(s, fmt.Sprintf("pod %q", name), func(_ *corev1.Pod, d world.Disk) error {
		identity, history, err := historyOn(s, d)
		if err != nil {
			return err
		}
		s.Cluster.Inject(name, recorder.Destroyed)
		return d.Write(s.Ctx, IdentityFile, bytes.ReplaceAll(identity, []byte(history), bytes.Repeat([]byte("0"), len(history))))
	})
	return errors.Join(err, Kill(s, picked...))
}

func nameHistory(s *scene.Scene, name string) error {
	disk, err := s.Cluster.MemberDisk(name)
	if err != nil {
		return err
	}
	_, history, err := historyOn(s, disk)
	if err != nil {
		return err
	}
	return annotate(s, v1alpha1.AnnotationHistory, history)
}

// annotate sets an annotation on the EtcdCluster, or removes it if the value is empty.
func annotate(s *scene.Scene, key, value string) error {
	encoded := "null"
	if value != "" {
		encoded = strconv.Quote(value)
	}
	return s.Merge(s.Cluster.Object(), fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, encoded))
}

func cordon(s *scene.Scene, name string) error {
	pod, err := s.Cluster.Pod(name)
	if err != nil {
		return err
	}
	set := func(cordoned bool) error {
		return s.Merge(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}}, fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, cordoned))
	}
	s.Faults[faultCordon] = func() error { return set(false) }
	return set(true)
}

// forceVolume deletes a pod's PersistentVolume, and removes the finalizer that would protect it while it is in use.
func forceVolume(s *scene.Scene, name string) error {
	volume, err := s.VolumeOf("etcd-data-" + name)
	if err != nil {
		return err
	}
	s.Cluster.Inject(name, recorder.Destroyed)
	s.Recorder.MarkOwnDeletion(volume)
	return errors.Join(s.Kube.Delete(s.Ctx, volume), client.IgnoreNotFound(s.Merge(volume, `{"metadata":{"finalizers":null}}`)))
}

func changeUnknownLearner(s *scene.Scene, verb string) error {
	return s.Cluster.Call("the member list to change", func(ctx context.Context, etcd traffic.Member) error {
		list, err := etcd.MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
		if err != nil {
			return err
		}
		switch i := slices.IndexFunc(list.Members, func(m *pb.Member) bool { return slices.Contains(m.PeerURLs, unknownPeer) }); {
		case verb == "adds" && i < 0:
			_, err = etcd.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{unknownPeer}, IsLearner: true})
		case verb == "removes" && i >= 0:
			_, err = etcd.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: list.Members[i].ID})
		}
		return err
	})
}
