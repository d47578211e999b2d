package daemon

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"os"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// metricsPath is where etcd answers even while a defragmentation blocks its reads.
const metricsPath = "/metrics"

// handler passes on to etcd all but the question for the usage.
func (k Daemon) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(protocol.UsagePath, k.serveUsage)
	mux.Handle("/", &httputil.ReverseProxy{
		// This transport ignores a proxy that the environment names.
		Transport: &http.Transport{DisableCompression: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(k.Etcd)
			// A defragmentation blocks every read, for as long as it takes. To kill etcd then would only make it begin
			// again, so it is enough for liveness that etcd answers at all.
			if liveness(r.In) && k.files().Defragmenting() {
				r.Out.URL.Path = metricsPath
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "etcd does not answer: "+err.Error(), http.StatusServiceUnavailable)
		},
	})
	return mux
}

func liveness(r *http.Request) bool {
	return r.URL.Path == "/health" && r.URL.Query().Get("serializable") == "true"
}

func (k Daemon) serveUsage(w http.ResponseWriter, _ *http.Request) {
	// Without a plan that can be read, only the file system bounds the volume.
	content, _ := os.ReadFile(k.Plan)
	p, _ := protocol.ParsePlan(content)
	usage, err := k.Dir.Usage(p.VolumeBytes)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(usage)
}
