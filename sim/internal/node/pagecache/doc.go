// Package pagecache tells what containers have synced to their volumes from what they have only written, so that a
// power cut can lose the rest. It can also make their writes fail.
//
// Containers are started under a seccomp filter that hands each sync to this process. The sync is not passed on to the
// host's disk. Instead, the file's content or the directory's entries are copied to a record of what is synced, and a
// power cut puts that record back. This needs no privileges and no change to a program.
//
// The record follows these rules:
//
//   - Syncing a file keeps its content.
//   - Syncing a directory keeps its entries. A file or directory that is new in it is kept empty, until it is synced too.
//   - Syncing a file also keeps its present name, and either keeps the creation of the directories on its path. POSIX does
//     not promise that, but Linux's file systems do it, and programs such as etcd rely on it.
//   - The rename of a directory is kept only by a sync of the directory that it is now in.
//   - Nothing is written back in the background, however old it is.
//
// A nil *Cache records nothing and loses nothing.
package pagecache

import "k8s.io/apimachinery/pkg/types"

// Container describes a container that is about to start.
type Container struct {
	Pod  types.UID
	Node string
	// Volumes are the host folders of the pod's writable volumes.
	Volumes []string
	// Mounts maps paths of the container to those of the host.
	Mounts map[string]string
}
