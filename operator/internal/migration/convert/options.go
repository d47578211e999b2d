package convert

import (
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// These repeat the CRD's rules, so that a note can name the old field.
var (
	ownedFlag = regexp.MustCompile(`^((name|data-dir|wal-dir|config-file|force-new-cluster)$|listen-|advertise-|initial-advertise-|initial-cluster|discovery|proxy)`)
	// unsafeOptions are the etcd flags that would each break one of the operator's guarantees.
	unsafeOptions = []struct {
		pattern *regexp.Regexp
		harm    string
	}{
		{regexp.MustCompile(`^--unsafe-no-fsync(=|$)`), "lose acknowledged writes"},
		{regexp.MustCompile(`^--strict-reconfig-check=(0|[fF])`), "let a change of members cost quorum"},
		{regexp.MustCompile(`^--max-(wals|snapshots)=0+$`), "keep every file, and so fill the volume"},
	}
	quotaPattern = regexp.MustCompile(`^[1-9][0-9]{0,17}$`)
)

const (
	quotaFlag  = "quota-backend-bytes"
	leastQuota = 1 << 20
)

var (
	// flagPattern matches a flag in the forms that Go's flag package accepts, and also with a space before its value.
	flagPattern = regexp.MustCompile(`^--?([a-z][a-z0-9-]*)(?:(?:=| +)(.*))?$`)
	// variablePattern matches the variables that etcd may read in the place of a flag.
	variablePattern = regexp.MustCompile(`^ETCD_([A-Z][A-Z0-9_]*)$`)
)

// SetByOperator says whether the operator chooses a flag's value, as the older operators did.
func SetByOperator(flag string) bool { return ownedFlag.MatchString(flag) || isTLSFlag(flag) }

// variable converts an environment variable that etcd reads into a flag. Any other is reported as lost, since an
// unknown flag would stop etcd from starting.
func (c *conversion) variable(field string, v corev1.EnvVar) {
	parts := variablePattern.FindStringSubmatch(v.Name)
	if parts == nil {
		c.lose(field, "%q is no setting of etcd's, and the pods take no variables", clip(v.Name))
		return
	}
	name := strings.ToLower(strings.ReplaceAll(parts[1], "_", "-"))
	switch _, known := lookUpFlag(name, c.minor); {
	case !known && !SetByOperator(name):
		c.lose(field, "etcd 3.%d has no flag --%s, and ignores the variable", min(c.minor, newestMinor), clip(name))
	case v.ValueFrom != nil && !isTLSFlag(name):
		c.lose(field, "%q comes from another object: put its value in etcdOptions", clip(v.Name))
	case v.Value == "" && v.ValueFrom == nil:
		c.remark(field, "left out, since etcd ignores an empty %s", printable(v.Name))
	default:
		c.option(field, "--"+name+"="+v.Value)
	}
}

// option converts one of etcd's flags. The etcd version and the storage must have been converted first.
func (c *conversion) option(field, option string) {
	parts := flagPattern.FindStringSubmatch(option)
	if parts == nil {
		c.fail(field, "%q is no flag: write it as --name=value", clip(option))
		return
	}
	switch name, value := parts[1], parts[2]; {
	case turnsTLSOn(name, value):
		c.issueCertificates(field)
		c.lose(field, "spec.tls sets --%s", clip(name))
	case isTLSFlag(name) && value == "false":
		c.remark(field, "left out, since false is etcd's default for --%s", name)
	case isTLSFlag(name):
		c.lose(field, "spec.tls sets --%s", clip(name))
	case ownedFlag.MatchString(name):
		c.lose(field, "the operator sets each member's identity, URLs and data directory, so --%s is not allowed", clip(name))
	case strings.Contains(value, "$("):
		c.lose(field, "variables are not expanded in etcdOptions: write the value of --%s out", clip(name))
	case name == quotaFlag && !c.quotaFits(value):
		c.lose(field, "--%s must be a number of bytes from %d to half of the volume, so Holdfast sets the quota", name, leastQuota)
	case value == "" && !strings.HasSuffix(option, "="):
		c.keepOption(field, name, "")
	default:
		c.keepOption(field, name, "="+value)
	}
}

func (c *conversion) quotaFits(value string) bool {
	quota, _ := strconv.ParseInt(value, 10, 64)
	storage := c.out.Spec.Storage
	return quotaPattern.MatchString(value) && quota >= leastQuota && (storage == nil || storage.VolumeSize == nil || storage.VolumeSize.CmpInt64(2*quota) >= 0)
}

// keepOption writes a flag under the name that the cluster's version has for it, unless it would do harm.
func (c *conversion) keepOption(field, name, assignment string) {
	for _, unsafe := range unsafeOptions {
		if unsafe.pattern.MatchString("--" + name + assignment) {
			c.lose(field, "--%s%s is not allowed, since it would %s", name, printable(assignment), unsafe.harm)
			return
		}
	}
	has, known := lookUpFlag(name, c.minor)
	stable, experimental := strings.CutPrefix(name, "experimental-")
	renamed, _ := lookUpFlag(stable, c.minor)
	switch {
	case has:
	case known && renamed:
		c.remark(field, "etcd 3.%d calls this flag --%s", c.minor, stable)
		name = stable
	case !known && c.minor > newestMinor:
		c.remark(field, "the flags of etcd 3.%d are not known here: see that it has --%s", c.minor, clip(name))
	case known && experimental && c.minor >= newestMinor:
		c.lose(field, "etcd 3.%d has no flag --%s: see whether --feature-gates has taken its place", c.minor, name)
		return
	default:
		c.lose(field, "etcd 3.%d has no flag --%s, and would not start with it", c.minor, clip(name))
		return
	}
	c.out.Spec.EtcdOptions = append(c.out.Spec.EtcdOptions, "--"+name+assignment)
}
