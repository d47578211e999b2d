package session

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyTheNameItselfConfirms(t *testing.T) {
	for typed, confirmed := range map[string]bool{"demo\n": true, " demo\r\n": true, "demo": true, "yes\n": false, "demo-0\n": false, "\ndemo\n": false, "": false} {
		s := &Session{In: strings.NewReader(typed), Out: io.Discard}
		if err := s.Confirm(t.Context(), "demo"); (err == nil) != confirmed {
			t.Errorf("%q gives %v", typed, err)
		}
	}
}
