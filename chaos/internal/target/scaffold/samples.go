package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
)

const (
	samplesDir  = "config/samples"
	featureHead = `# holdfast-chaos steps --target ` + TargetFile + ` lists the steps. Before each change, and after the last, the cluster
# comes to rest and is compared with the clean runs. Add the changes that your users make, and a wait for what takes long.
Feature: The life of each sample
`
)

// sample is a custom resource of the project, and the file that has it.
type sample struct {
	*unstructured.Unstructured
	file string
}

// sampleFeature returns a feature with a scenario for each kind that the manifests define and that has a sample.
func sampleFeature(project string, manifests []*unstructured.Unstructured) (feature string, notes []string, err error) {
	samples, notes := readSamples(project)
	for _, definition := range manifests {
		if definition.GetKind() != "CustomResourceDefinition" {
			continue
		}
		group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
		i := slices.IndexFunc(samples, func(s sample) bool { return s.GetKind() == kind && s.GroupVersionKind().Group == group })
		if i < 0 {
			notes = append(notes, fmt.Sprintf("%s has no sample of %s, so that kind has no scenario.", samplesDir, kind))
			continue
		}
		if samples[i].Object["spec"] == nil {
			notes = append(notes, fmt.Sprintf("The %s in %s has no spec. Fill it in.", kind, samples[i].file))
		}
		feature += samples[i].scenario()
	}
	if feature == "" {
		return "", nil, fmt.Errorf("%s has no sample of a kind that the manifests define: add one\n%s", filepath.Join(project, samplesDir), strings.Join(notes, "\n"))
	}
	return featureHead + feature, notes, nil
}

// readSamples returns the objects of the sample files, with the plainest first: those in a file that is named as
// kubebuilder names it, and then those with a short file name.
func readSamples(project string) (all []sample, notes []string) {
	_ = fs.WalkDir(os.DirFS(project), samplesDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !target.IsManifest(entry) || strings.HasPrefix(entry.Name(), "kustomization.") {
			return nil
		}
		objects, err := target.ReadObjects(filepath.Join(project, name))
		if err != nil {
			notes = append(notes, fmt.Sprint("A sample was passed over: ", err))
		}
		for _, obj := range objects {
			all = append(all, sample{obj, name})
		}
		return nil
	})
	rank := func(s sample) int {
		if strings.HasSuffix(s.file, strings.ToLower(s.GroupVersionKind().Version+"_"+s.GetKind())+".yaml") {
			return 0
		}
		return len(s.file)
	}
	slices.SortStableFunc(all, func(a, b sample) int { return rank(a) - rank(b) })
	return all, notes
}

// scenario creates the sample, scales it if it says how, deletes it and creates it again.
func (s sample) scenario() string {
	name := s.GetName()
	steps := []string{fmt.Sprintf(`the objects of "%s" are applied`, s.file)}
	apply := steps[0]
	if namespace := s.GetNamespace(); namespace != "" && namespace != metav1.NamespaceDefault {
		name = namespace + "/" + name
		const quotes = "\n      \"\"\""
		steps = slices.Insert(steps, 0, fmt.Sprintf("these objects are applied:%s\n      {apiVersion: v1, kind: Namespace, metadata: {name: %q}}%[1]s", quotes, namespace))
	}
	object, what := fmt.Sprintf(`%s "%s"`, s.GroupVersionKind().GroupKind(), name), "is deleted and created again"
	for _, field := range []string{"replicas", "size"} {
		if count, ok, _ := unstructured.NestedInt64(s.Object, "spec", field); ok {
			set := fmt.Sprintf("spec.%s of %s is set to ", field, object)
			// Two more keep an odd number odd.
			steps, what = append(steps, fmt.Sprint(set, count+2), fmt.Sprint(set, count)), "is scaled, deleted and created again"
			break
		}
	}
	steps = append(steps, object+" is deleted", object+" is gone", apply)
	return fmt.Sprintf("\n  Scenario: The sample of %s %s\n    * %s\n", s.GetKind(), what, strings.Join(steps, "\n    * "))
}
