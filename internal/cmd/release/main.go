// Command release builds an archive of thzlab for each platform, with checksums. Run it from the repository's root.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	out := flag.String("out", "dist", "folder for the archives")
	version := flag.String("version", "", "the release's name (default: from git describe)")
	flag.Parse()
	if err := release(*out, *version); err != nil {
		log.Fatal(err)
	}
}

func release(out, version string) error {
	if version == "" {
		described, err := exec.Command("git", "describe", "--tags", "--always", "--dirty").Output()
		if err != nil {
			return fmt.Errorf("git describe: %w; give -version", err)
		}
		version = strings.TrimSpace(string(described))
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, system := range []string{"linux", "windows", "darwin"} {
		for _, processor := range []string{"amd64", "arm64"} {
			extension, data, err := archive(system, processor, version)
			if err != nil {
				return fmt.Errorf("%s/%s: %w", system, processor, err)
			}
			name := fmt.Sprintf("thzlab_%s_%s_%s%s", version, system, processor, extension)
			if err := os.WriteFile(filepath.Join(out, name), data, 0o666); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		}
	}
	fmt.Printf("%s", sums)
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

func archive(system, processor, version string) (extension string, data []byte, err error) {
	folder, err := os.MkdirTemp("", "thzlab-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	linker := "-s -w -X github.com/thzlab/thzlab/internal/version.release=" + version
	build := exec.Command("go", "build", "-trimpath", "-ldflags", linker, "-o", folder, "./cmd/thzlab")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	if err := errors.Join(build.Run(), copyManual(folder)); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	if system == "windows" {
		files := zip.NewWriter(&packed)
		err = errors.Join(files.AddFS(os.DirFS(folder)), files.Close())
		return ".zip", packed.Bytes(), err
	}
	err = writeTar(&packed, os.DirFS(folder))
	return ".tar.gz", packed.Bytes(), err
}

func copyManual(folder string) error {
	for _, name := range []string{"README.md", "LICENSE"} {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs"))
}

func writeTar(w io.Writer, content fs.FS) error {
	zipped := gzip.NewWriter(w)
	files := tar.NewWriter(zipped)
	return errors.Join(files.AddFS(content), files.Close(), zipped.Close())
}
