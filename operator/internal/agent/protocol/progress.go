package protocol

import "time"

// ProgressPath is the HTTP path, on the probe port, at which the Job of a continuous backup reports its [Progress].
const ProgressPath = "/holdfast/progress"

// Progress says what a continuous backup can restore, and what keeps it from going on.
type Progress struct {
	Version int    `json:"version"`
	History string `json:"history"`
	// Listed is false until the Job has read the bucket, so that Window says nothing.
	Listed bool `json:"listed,omitempty"`
	// Window is nil if nothing can be restored.
	Window *Window `json:"window,omitempty"`
	// Lag is the age of the newest state of etcd that is known to be restorable.
	Lag     time.Duration `json:"lag"`
	Failure *Failure      `json:"failure,omitempty"`
}

// Window is the points of one history that can be restored: all from Earliest to Latest, but for the gaps.
type Window struct {
	Earliest Point `json:"earliest"`
	Latest   Point `json:"latest"`
	// LastWrite is a time just after the latest revision was written.
	LastWrite time.Time `json:"lastWrite"`
	Gaps      []Gap     `json:"gaps,omitempty"`
}

// Point is a time and a revision of etcd.
type Point struct {
	Time     time.Time `json:"time"`
	Revision int64     `json:"revision"`
}

// Gap is the time between two points that can be restored. If Lost is false, the revisions between them are saved, and
// only their times are unknown.
type Gap struct {
	From Point `json:"from"`
	To   Point `json:"to"`
	Lost bool  `json:"lost,omitempty"`
}
