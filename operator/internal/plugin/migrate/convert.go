package migrate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/convert"
	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
)

// ConvertCommand returns `kubectl holdfast convert`.
func ConvertCommand(s *session.Session) *cobra.Command {
	var o convert.Options
	var paths []string
	cmd := &cobra.Command{
		Use:   "convert -f FILE|DIR|-",
		Short: "Turn manifests of the older etcd operators into Holdfast's, with no cluster",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return convertFiles(s, paths, o) },
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a file, a directory's .yaml, .yml and .json files, or - for standard input; may be repeated")
	cmd.Flags().StringVar(&o.Version, "version", "", "the etcd version for every cluster, in place of its own")
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "fail if a setting cannot be carried over")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return cmd
}

func convertFiles(s *session.Session, paths []string, o convert.Options) error {
	var files []convert.File
	room := int64(convert.MaxBytes) + 1
	for _, path := range paths {
		names, err := manifestsAt(path)
		if err != nil {
			return err
		}
		for _, name := range names {
			file, err := readManifest(s, name, room)
			if err != nil {
				return err
			}
			files, room = append(files, file), room-int64(len(file.Content))
		}
	}
	result, err := convert.Files(files, o)
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		fmt.Fprintln(s.ErrOut, note)
	}
	if result.Clusters == 0 {
		fmt.Fprintln(s.ErrOut, "The input has no cluster of an older operator, and has passed through as it is.")
	}
	_, err = s.Out.Write(result.YAML)
	return err
}

// manifestsAt returns the manifest files that a path names. Like kubectl, it does not descend into subdirectories.
func manifestsAt(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		known := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
		if known && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	if len(names) == 0 {
		return nil, errors.New(path + " holds no .yaml, .yml or .json file")
	}
	return names, nil
}

// readManifest reads a file, or standard input for "-". It stops after room bytes, so that endless input cannot hang
// it.
func readManifest(s *session.Session, name string, room int64) (convert.File, error) {
	in := s.In
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return convert.File{}, err
		}
		defer file.Close()
		in = file
	}
	content, err := io.ReadAll(io.LimitReader(in, room))
	return convert.File{Name: name, Content: content}, err
}
