package live

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/kafsim/kafsim/disk"
)

// PrepareExport creates a directory for ExportLogs, or says why it will not do.
func PrepareExport(directory string) error {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(directory)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and old segments would mix with new ones", directory)
	}
	return err
}

// ExportLogs stops the server and writes each broker's log directory below a new or empty
// one, as node-1 and so on. Each appears whole or not at all. Call it before Close.
func (s *Server) ExportLogs(directory string) error {
	s.ending.Lock()
	defer s.ending.Unlock()
	s.stop()
	if err := PrepareExport(directory); err != nil {
		return err
	}
	s.run.Nemesis.Heal() // a disk is read only with power
	for _, n := range s.run.Cluster.Nodes() {
		if !n.IsBroker() {
			continue
		}
		final := filepath.Join(directory, n.Machine().Name())
		staging := final + ".partial"
		err := copyDisk(n.DataDisk().Mount(n.Machine().Start("export")), staging)
		if err == nil {
			err = os.Rename(staging, final)
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(staging))
		}
	}
	return nil
}

func copyDisk(files *disk.FS, target string) error {
	if err := os.Mkdir(target, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(target) // clients chose the names
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // nothing is written through its own descriptor
	for _, directory := range append(files.Directories(), "") {
		if err := root.MkdirAll(path.Clean(directory), 0o777); err != nil {
			return err
		}
		for _, name := range files.Files(directory) {
			content, err := files.ReadFile(path.Join(directory, name))
			if err == nil {
				err = root.WriteFile(path.Join(directory, name), content, 0o666)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
