package scene

import (
	"errors"
	"fmt"
)

func (s *Scene) EndFault(name string) error {
	undo := s.Faults[name]
	if undo == nil {
		return fmt.Errorf("no earlier step has brought about this: %s", name)
	}
	delete(s.Faults, name)
	return undo()
}

func (s *Scene) EndFaults() error {
	var errs []error
	for name := range s.Faults {
		errs = append(errs, s.EndFault(name))
	}
	return errors.Join(errs...)
}

func (s *Scene) AddFault(name string, undo func()) {
	earlier := s.Faults[name]
	s.Faults[name] = func() error {
		if undo(); earlier != nil {
			return earlier()
		}
		return nil
	}
}

// NoTargetError is a fault that found no target, such as a pod that is between two lives.
type NoTargetError struct{ Err error }

func (e NoTargetError) Error() string { return e.Err.Error() }

func (e NoTargetError) Unwrap() error { return e.Err }
