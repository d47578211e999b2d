package apiserver

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
)

// send writes a whole response. It returns no error, since a write fails only if the client has gone.
func send(w http.ResponseWriter, code int, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(code)
	_, _ = w.Write(body)
}

func sendJSON(w http.ResponseWriter, code int, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		send(w, code, runtime.ContentTypeJSON, body)
	}
	return err
}

func writeError(w http.ResponseWriter, err error) {
	status := registry.Status(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	_ = sendJSON(w, int(status.Code), status) // A Status always marshals.
}

// reportPanic recovers from a panic and sends its stack trace to the client. Most panics come from a test's reactor.
func reportPanic(w http.ResponseWriter) {
	cause := recover()
	if err, ok := cause.(error); ok && errors.Is(err, http.ErrAbortHandler) {
		panic(cause)
	}
	if cause != nil {
		writeError(w, apierrors.NewInternalError(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())))
	}
}

func (c *call) respond(code int, obj runtime.Object) error {
	body, err := c.format.encode(c.target.Resource, obj)
	if err == nil {
		send(c.w, code, c.format.mediaType, body)
	}
	return err
}

// respondForReactor sends the object that a reactor has returned. That may be nil, and may lack its kind, as objects
// from a fake clientset do.
func (c *call) respondForReactor(result runtime.Object) error {
	if result == nil {
		return c.respond(http.StatusOK, &metav1.Status{Status: metav1.StatusSuccess})
	}
	result = result.DeepCopyObject()
	if result.GetObjectKind().GroupVersionKind().Empty() {
		model := runtime.Object(c.target.NewBody())
		if meta.IsListType(result) {
			model = c.target.Resource.NewList()
		}
		result.GetObjectKind().SetGroupVersionKind(model.GetObjectKind().GroupVersionKind())
	}
	return c.respond(http.StatusOK, result)
}

func (s *Server) serveWatch(c *call, options metav1.ListOptions) error {
	ctx := c.r.Context()
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*seconds)*time.Second)
		defer cancel()
	}
	events, err := s.registry.Watch(ctx, c.target, options, s.config.BookmarkPeriod)
	if err != nil {
		return err
	}
	if c.format.mediaType == runtime.ContentTypeProtobuf {
		c.w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	} else {
		c.format.mediaType = runtime.ContentTypeJSON
		c.w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	out := startStream(c.w)
	for batch := range events {
		for _, event := range batch {
			frame, err := c.sharedFrame(event)
			if err != nil {
				frame, _ = c.frame(watch.Error, registry.Status(err)) // A Status always encodes.
			}
			if _, failed := c.w.Write(frame); err != nil || failed != nil {
				return nil
			}
		}
		if out.flush() != nil {
			break
		}
	}
	return nil
}

// sharedFrame returns an event as it is sent. Of the watches that ask for the same bytes, only the first encodes them.
func (c *call) sharedFrame(event registry.Event) ([]byte, error) {
	encode := func() ([]byte, error) {
		obj, err := event.Object()
		if err != nil {
			return nil, err
		}
		return c.frame(event.Type, obj)
	}
	if event.Encodings == nil {
		return encode()
	}
	key := struct {
		*kinds.Resource
		format
		watch.EventType
	}{c.target.Resource, c.format, event.Type}
	if frame, ok := event.Encodings.Load(key); ok {
		return frame.([]byte), nil
	}
	frame, err := encode()
	if err == nil {
		event.Encodings.Store(key, frame)
	}
	return frame, err
}

func (c *call) frame(kind watch.EventType, obj runtime.Object) ([]byte, error) {
	f := c.format
	if kind == watch.Bookmark && f.view == asTable {
		f.view = asMetadata // A bookmark has too few fields to fill a table row.
	}
	raw, err := f.encode(c.target.Resource, obj)
	if err != nil {
		return nil, err
	}
	if f.mediaType == runtime.ContentTypeJSON {
		return fmt.Appendf(nil, "{\"type\":%q,\"object\":%s}\n", kind, raw), nil
	}
	message, err := (&metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: raw}}).Marshal()
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...), err
}

// flusher is a writer that flushes the HTTP response after each write.
type flusher struct{ w http.ResponseWriter }

// startStream begins a streaming response. It flushes the headers at once, since a client blocks until it has them.
func startStream(w http.ResponseWriter) flusher {
	f := flusher{w}
	_ = f.flush() // The first write will fail too.
	return f
}

func (f flusher) flush() error { return http.NewResponseController(f.w).Flush() }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, f.flush()
}
