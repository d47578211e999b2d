// Package convert turns the clusters of the older etcd operators into Holdfast EtcdClusters. It needs no API server.
//
// A conversion takes each field out of the old object as it deals with it, and reports whatever is left. So no field is
// dropped in silence, not even one that it has never heard of.
package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Options change a conversion.
type Options struct {
	// Version, if set, overrides the etcd version of every converted cluster.
	Version string
	// Strict makes an error of each setting that is not carried over.
	Strict bool
}

// Note tells the user how a field of the old object was converted, or that it was dropped.
type Note struct {
	Field, Text string
	// Lost is true for a setting that is not carried over, and false for a remark.
	Lost bool
}

func (n Note) String() string {
	if n.Lost {
		return n.Field + ": not carried over: " + n.Text
	}
	return n.Field + ": " + n.Text
}

// conversion is the state of converting one cluster: the result so far, and its notes and errors.
type conversion struct {
	Options
	api legacy.API
	// minor is the minor number of the result's etcd version, once that has been read.
	minor int
	out   *v1alpha1.EtcdCluster
	notes []Note
	errs  []error
}

// Cluster converts one cluster of an older API. The error names each field that stands in the way.
func Cluster(old *unstructured.Unstructured, o Options) (*v1alpha1.EtcdCluster, []Note, error) {
	kind := old.GroupVersionKind()
	c := &conversion{Options: o, api: legacy.API(kind.Group), out: &v1alpha1.EtcdCluster{}}
	if known := c.api.Kind(); kind != known {
		return nil, nil, fmt.Errorf("apiVersion: %q is not known: the version that can be converted is %s", old.GetAPIVersion(), known.GroupVersion())
	}
	c.out.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("EtcdCluster"))
	root := fields{conversion: c, left: maps.Clone(old.Object)}
	delete(root.left, "apiVersion")
	delete(root.left, "kind")
	if _, ok := root.remove("status"); ok {
		c.remark("status", "left out, since the operator writes its own")
	}
	root.within("metadata", c.metadata)
	spec := c.coreOSSpec
	if c.api == legacy.EtcdIO {
		spec = c.etcdIOSpec
	}
	if !root.within("spec", spec) && len(c.errs) == 0 {
		c.fail("spec", "is missing")
	}
	root.rest()
	c.plainUnlessSecured()
	if len(c.errs) == 0 {
		c.validate()
	}
	for _, note := range c.notes {
		if note.Lost && o.Strict {
			c.errs = append(c.errs, errors.New(note.String()))
		}
	}
	if len(c.errs) > 0 {
		return nil, nil, errors.Join(c.errs...)
	}
	return c.out, c.notes, nil
}

// fail records an error in a field, which stops the cluster from being converted.
func (c *conversion) fail(field, format string, args ...any) {
	c.errs = append(c.errs, fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
}

// lose notes a setting that is not carried over.
func (c *conversion) lose(field, format string, args ...any) {
	c.notes = append(c.notes, Note{Field: field, Text: fmt.Sprintf(format, args...), Lost: true})
}

// remark notes something that the user should know about a field, though nothing is lost.
func (c *conversion) remark(field, format string, args ...any) {
	c.notes = append(c.notes, Note{Field: field, Text: fmt.Sprintf(format, args...)})
}

func (c *conversion) metadata(f fields) {
	meta := &c.out.ObjectMeta
	meta.Name, meta.Namespace = take[string](f, "name"), take[string](f, "namespace")
	meta.Labels, meta.Annotations = take[map[string]string](f, "labels"), take[map[string]string](f, "annotations")
	var generated []string
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds", "clusterName"} {
		if _, ok := f.remove(key); ok {
			generated = append(generated, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		switch group, _, _ := strings.Cut(key, "/"); {
		case key == "kubectl.kubernetes.io/last-applied-configuration", group == v1alpha1.GroupVersion.Group:
			generated = append(generated, "annotations["+key+"]")
		case group == string(c.api):
			c.remark(f.at("annotations")+"["+key+"]", "left out, since it is meant for the old operator")
		default:
			continue
		}
		delete(meta.Annotations, key)
	}
	if len(generated) > 0 {
		c.remark(f.path, "left out %s, which belong to the old object", strings.Join(generated, ", "))
	}
	f.drop("ownerReferences", "the owner knows only the old kind, and may make the old object again")
	f.drop("finalizers", "whoever set them would not remove them from the new kind")
	f.drop("generateName", "a cluster needs a name of its own")
}

// pod returns the result's pod template, which it creates on first use.
func (c *conversion) pod() *v1alpha1.PodTemplate {
	if c.out.Spec.PodTemplate == nil {
		c.out.Spec.PodTemplate = &v1alpha1.PodTemplate{}
	}
	return c.out.Spec.PodTemplate
}

func (c *conversion) podMetadata(f fields) {
	labels, annotations := take[map[string]string](f, "labels"), take[map[string]string](f, "annotations")
	if len(labels)+len(annotations) > 0 {
		c.pod().Metadata = v1alpha1.Metadata{Labels: labels, Annotations: annotations}
	}
	c.checkMetadata(f.path, metav1.ObjectMeta{Labels: labels, Annotations: annotations})
}
