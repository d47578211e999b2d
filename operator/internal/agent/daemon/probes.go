package daemon

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"os"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// metricsPath is an HTTP path that etcd serves even while a defragmentation blocks its reads.
const metricsPath = "/metrics"

// handler answers requests for the volume's usage itself, and proxies all others to etcd.
func (d Daemon) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(protocol.UsagePath, d.serveUsage)
	mux.Handle("/", &httputil.ReverseProxy{
		// This transport has no Proxy function, so it ignores HTTP_PROXY and the like.
		Transport: &http.Transport{DisableCompression: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(d.Etcd)
			// A defragmentation blocks every read, for as long as it takes. To kill etcd then would only make it begin
			// again, so it is enough for liveness that etcd responds at all.
			if liveness(r.In) && d.files().Defragmenting() {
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

func (d Daemon) serveUsage(w http.ResponseWriter, _ *http.Request) {
	// If the plan file cannot be read, the volume's size is unknown, and only the file system's own size limits the
	// free space.
	content, _ := os.ReadFile(d.Plan)
	p, _ := protocol.ParsePlan(content)
	usage, err := d.Dir.Usage(p.VolumeBytes)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	// An identity that cannot be read names no history. The agent judges it at the next start.
	id, _ := d.Dir.Identity()
	usage.Token, usage.RestoreID = id.Token, id.RestoreID
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(usage)
}
