package scene

import (
	"errors"
	"fmt"
)

// EndFault ends the fault of the given name. It fails if no such fault is in effect.
func (s *Scene) EndFault(name string) error {
	undo := s.Faults[name]
	if undo == nil {
		return fmt.Errorf("no earlier step has brought about this: %s", name)
	}
	delete(s.Faults, name)
	return undo()
}

// EndFaults ends every fault that is in effect.
func (s *Scene) EndFaults() error {
	var errs []error
	for name := range s.Faults {
		errs = append(errs, s.EndFault(name))
	}
	return errors.Join(errs...)
}

// AddFault registers the function that ends a fault. Faults that share a name end together.
func (s *Scene) AddFault(name string, undo func()) {
	earlier := s.Faults[name]
	s.Faults[name] = func() error {
		if undo(); earlier != nil {
			return earlier()
		}
		return nil
	}
}

// NoTargetError wraps the error of a fault that found nothing to act on, such as a pod that has been deleted and not yet
// created again.
type NoTargetError struct{ Err error }

func (e NoTargetError) Error() string { return e.Err.Error() }

func (e NoTargetError) Unwrap() error { return e.Err }
