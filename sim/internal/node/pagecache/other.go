//go:build !linux

package pagecache

import (
	"errors"
	"syscall"

	"k8s.io/apimachinery/pkg/types"
)

// Cache is always nil on this system.
type Cache struct{}

// Start fails, since only Linux lets one process answer another's system calls.
func Start(string) (*Cache, error) { return nil, errors.New("it takes Linux") }

func (*Cache) Launch(start func())               { start() }
func (*Cache) Mount(Container)                   {}
func (*Cache) Unmount(types.UID)                 {}
func (*Cache) Forget(string)                     {}
func (*Cache) Sync(string)                       {}
func (*Cache) Cut(string) error                  { return nil }
func (*Cache) Fail(string, syscall.Errno) func() { return func() {} }
func (*Cache) Close()                            {}
