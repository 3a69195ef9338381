// Command dist builds the release archives into ./dist. It runs in the root of a clone.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const out = "dist"

type platform struct{ system, cpu string }

func main() {
	log.SetFlags(0)
	if err := releaseAll(); err != nil {
		log.Fatal(err)
	}
}

func releaseAll() error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, cpu := range []string{"amd64", "arm64"} {
			name, archive, err := platform{system, cpu}.release()
			if err == nil {
				err = os.WriteFile(filepath.Join(out, name), archive, 0o666)
			}
			if err != nil {
				return fmt.Errorf("%s/%s: %w", system, cpu, err)
			}
			fmt.Println(filepath.Join(out, name))
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

func (p platform) release() (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "kafsim-dist")
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()

	program, suffix, pack := "kafsim", ".tar.gz", packTar
	if p.system == "windows" {
		program, suffix, pack = "kafsim.exe", ".zip", packZip
	}
	program = filepath.Join(stage, program)
	if _, err := p.goCommand("build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", program, "./cmd/kafsim"); err != nil {
		return "", nil, err
	}
	built, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", nil, err
	}
	licenses, err := p.licenses()
	if err != nil {
		return "", nil, err
	}
	if err := os.WriteFile(filepath.Join(stage, "LICENSES.txt"), licenses, 0o666); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(stage))
	return fmt.Sprintf("kafsim_%s_%s_%s%s", strings.Trim(built.Main.Version, "()"), p.system, p.cpu, suffix), packed.Bytes(), err
}

func (p platform) goCommand(arguments ...string) (string, error) {
	command := exec.Command("go", arguments...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.system, "GOARCH="+p.cpu), os.Stderr
	output, err := command.Output()
	return string(output), err
}

// licenses joins those of all modules in the program, most of which ask to be passed on with it.
func (p platform) licenses() ([]byte, error) {
	listing, err := p.goCommand("list", "-deps", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{else}}Go {{.Root}}{{end}}", "./cmd/kafsim")
	if err != nil {
		return nil, err
	}
	var joined []byte
	seen := map[string]bool{}
	for line := range strings.Lines(listing) {
		module, directory, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seen[module] || directory == "" {
			continue
		}
		seen[module] = true
		files, err := os.ReadDir(directory)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			name := strings.ToUpper(file.Name())
			if file.IsDir() || !strings.HasPrefix(name, "LICEN") && !strings.HasPrefix(name, "NOTICE") {
				continue
			}
			text, err := os.ReadFile(filepath.Join(directory, file.Name()))
			if err != nil {
				return nil, err
			}
			joined = fmt.Appendf(joined, "==== %s: %s\n\n%s\n", module, file.Name(), text)
		}
	}
	return joined, nil
}

func packTar(w io.Writer, files fs.FS) error {
	compressor := gzip.NewWriter(w)
	archive := tar.NewWriter(compressor)
	return errors.Join(archive.AddFS(files), archive.Close(), compressor.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
