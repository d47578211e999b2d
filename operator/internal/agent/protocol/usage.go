package protocol

// UsagePath is the HTTP path, on the probe port, where a running member's agent reports its [Usage]. Older agents do
// not serve it.
const UsagePath = "/holdfast/usage"

// Usage is the use of a member's volume, in bytes, and the history that it holds.
type Usage struct {
	Version int `json:"version"`
	// Used is what the member's files take. SetAside is a part of it.
	Used     int64 `json:"used"`
	SetAside int64 `json:"setAside"`
	// Free is the file system's free space, capped at the plan's VolumeBytes minus Used.
	Free int64 `json:"free"`
	// Token and RestoreID identify the data that etcd runs on, as in a [Report]. Older agents leave them out.
	Token     string `json:"token,omitempty"`
	RestoreID string `json:"origin,omitempty"`
}
