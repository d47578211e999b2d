//go:build !linux

package process

func asBatch(start func() error) error { return start() }
