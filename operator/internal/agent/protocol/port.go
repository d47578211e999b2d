package protocol

// ProbePort is the port of a member's pod on which the agent serves its report, and later etcd's health and metrics.
const ProbePort = 2381

// QuorumPath is the path on the probe port that returns 200 if the member can serve a linearizable read, whatever alarm
// is raised.
const QuorumPath = "/health?exclude=NOSPACE&exclude=CORRUPT"

// LargestAnswer limits the size of a response on the probe port. It is far above that of etcd's metrics, the largest
// thing that is read.
const LargestAnswer = 4 << 20
