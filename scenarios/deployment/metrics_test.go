package deployment

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func (s *site) freeAddress() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer l.Close()
	return l.Addr().String()
}

// matcher selects samples of a scrape, and describes itself for a failure's message.
type matcher struct {
	text    string
	matches func(*model.Sample) bool
}

// series matches the samples that have a name and at least the given labels.
func series(name model.LabelValue, labels model.LabelSet) matcher {
	return matcher{fmt.Sprint(name, labels), func(sample *model.Sample) bool {
		return sample.Metric[model.MetricNameLabel] == name && hasLabels(sample, labels)
	}}
}

func hasLabels(sample *model.Sample, labels model.LabelSet) bool {
	return model.LabelSet(sample.Metric).Merge(labels).Equal(model.LabelSet(sample.Metric))
}

// prefixed matches the samples whose name has a prefix.
func prefixed(prefix string) matcher {
	return matcher{prefix + "*", func(sample *model.Sample) bool {
		return strings.HasPrefix(string(sample.Metric[model.MetricNameLabel]), prefix)
	}}
}

func (m matcher) equal(value model.SampleValue) matcher {
	return matcher{fmt.Sprint(m.text, " = ", value), func(sample *model.Sample) bool { return m.matches(sample) && sample.Value == value }}
}

func (m matcher) positive() matcher {
	return matcher{m.text + " > 0", func(sample *model.Sample) bool { return m.matches(sample) && sample.Value > 0 }}
}

func scrape(address string) (model.Vector, error) {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, err
	}
	return expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
}

// awaitMetrics waits for a scrape that has a sample for each wanted matcher, and none for the unwanted one.
func (s *site) awaitMetrics(address string, unwanted matcher, wanted ...matcher) {
	s.Helper()
	s.await(func() error {
		samples, err := scrape(address)
		if err != nil {
			return err
		}
		for _, m := range wanted {
			if !slices.ContainsFunc(samples, m.matches) {
				others := func(sample *model.Sample) bool { return !prefixed("holdfast_").matches(sample) }
				return fmt.Errorf("no sample is %s in:\n%v", m.text, slices.DeleteFunc(samples, others))
			}
		}
		if i := slices.IndexFunc(samples, unwanted.matches); i >= 0 {
			return fmt.Errorf("the metrics have %s", samples[i])
		}
		return nil
	})
}

func TestMetricsFollowAClusterToItsEnd(t *testing.T) {
	s := newSite(t, testSpeed, "red", "blue")
	s.installManifests()
	red, blue := s.freeAddress(), s.freeAddress()
	s.runManager(usualNamespace, "--watch-namespace=red", "--metrics-bind-address="+red)
	s.runManager(usualNamespace, "--watch-namespace=blue", "--metrics-bind-address="+blue, "--leader-elect=false")
	s.createCluster("red", "demo", 1)
	condition := func(name model.LabelValue, value model.SampleValue) matcher {
		return series("holdfast_cluster_condition", model.LabelSet{"condition": name, "etcd_cluster": "demo", "namespace": "red"}).equal(value)
	}
	leading := series("leader_election_master_status", model.LabelSet{"name": "holdfast-operator"}).equal(1)
	ofBlue := matcher{"of the namespace blue", func(sample *model.Sample) bool { return hasLabels(sample, model.LabelSet{"namespace": "blue"}) }}
	s.awaitMetrics(red, ofBlue, leading, condition("Ready", 1), condition("QuorumLost", 0),
		series("holdfast_member_database_bytes", model.LabelSet{"member": "demo-0"}).positive(), series("holdfast_member_quota_bytes", nil).equal(256<<20))
	s.awaitMetrics(blue, prefixed("holdfast_"), series("go_goroutines", nil))

	node := s.pods("red")[0].Spec.NodeName
	s.must(s.sim.StopNode(t.Context(), node))
	s.awaitMetrics(red, prefixed("holdfast_member_"), condition("Ready", 0), condition("QuorumLost", 1))
	s.must(s.sim.StartNode(t.Context(), node))

	s.must(s.client.Delete(t.Context(), s.cluster("red", "demo")))
	s.awaitMetrics(red, prefixed("holdfast_"), leading)
}
