package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Set holds images by repository:tag.
type Set map[string]v1.Image

// Add builds an image into the set.
func (s Set) Add(reference string, spec Spec) (err error) {
	if s[reference], err = spec.Build(); err != nil {
		return fmt.Errorf("building image %s: %w", reference, err)
	}
	return nil
}

// Save writes one archive that docker load, podman load and kind load accept. The file appears whole or not at all.
func (s Set) Save(file string) error {
	tagged := map[name.Tag]v1.Image{}
	for reference, img := range s {
		tag, err := ParseTag(reference)
		if err != nil {
			return err
		}
		tagged[tag] = img
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := tarball.MultiWriteToFile(file+".new", tagged); err != nil {
		return errors.Join(err, os.RemoveAll(file+".new"))
	}
	return os.Rename(file+".new", file)
}

// ParseTag parses and validates an image reference of the form repository:tag.
func ParseTag(reference string) (name.Tag, error) {
	tag, err := name.NewTag(reference)
	if err != nil {
		return tag, fmt.Errorf("%q is not the name of an image, such as example.com/team/holdfast:v1: %w", reference, err)
	}
	return tag, nil
}

// Push uploads an image, with the credentials of docker login.
func Push(ctx context.Context, reference string, img v1.Image) error {
	tag, err := ParseTag(reference)
	if err != nil {
		return err
	}
	return remote.Write(tag, img, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// Pull fetches an image's manifest. Its layers are downloaded when they are read.
func Pull(ctx context.Context, reference, arch string) (v1.Image, error) {
	tag, err := ParseTag(reference)
	if err != nil {
		return nil, err
	}
	return remote.Image(tag, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
}
