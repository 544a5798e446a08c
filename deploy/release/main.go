// Command release builds the archives of a release, and their checksums. From the top of the repository:
//
//	go run ./deploy/release [-out dist] [os/arch ...]
//
// The version is the commit's tag, or else its time and hash.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var everyTarget = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// companions go into each archive beside the binary.
var companions = []string{"LICENSE", "README.md", "docs/*.*", "docs/*/*.*", "deploy/*.service", "deploy/*.conf", "deploy/alerts.yml"}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the folder for the archives")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = everyTarget
	}
	if err := release(*out, targets); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(out string, targets []string) error {
	if _, err := os.Stat("deploy/release"); err != nil {
		return fmt.Errorf("run this from the top of the repository: %w", err)
	}
	// Nothing is written until all is built, since a new file in the checkout would mark the
	// later builds as dirty.
	archives, sums := map[string][]byte{}, ""
	for _, target := range targets {
		log.Println("building for", target)
		name, content, err := archiveFor(target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		archives[name] = content
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name)
	}
	archives["SHA256SUMS"] = []byte(sums)
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	for name, content := range archives {
		if err := os.WriteFile(filepath.Join(out, name), content, 0o644); err != nil {
			return err
		}
	}
	fmt.Print(sums)
	return nil
}

func archiveFor(target string) (name string, content []byte, err error) {
	system, arch, _ := strings.Cut(target, "/")
	if system == "" || arch == "" {
		return "", nil, fmt.Errorf("a target is a system and an architecture, such as %s", everyTarget[0])
	}
	binary, pack, extension := "orderonce", packTar, ".tar.gz"
	if system == "windows" {
		binary, pack, extension = "orderonce.exe", packZip, ".zip"
	}
	stage, err := os.MkdirTemp("", "orderonce-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	built := filepath.Join(stage, binary)
	version, err := build(system, arch, built)
	if err != nil {
		return "", nil, err
	}

	name = fmt.Sprintf("orderonce_%s_%s_%s", version, system, arch)
	entries := []entry{{name: name + "/" + binary, source: built, mode: 0o755}}
	for _, pattern := range companions {
		paths, _ := fs.Glob(os.DirFS("."), pattern) // the patterns are well formed
		for _, path := range paths {
			entries = append(entries, entry{name: name + "/" + path, source: path, mode: 0o644})
		}
	}
	content, err = pack(entries)
	return name + extension, content, err
}

// build compiles a static binary, and returns the version that Go stamped into it.
func build(system, arch, path string) (version string, err error) {
	compile := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, ".")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(info.Main.Version, "v") {
		return "", fmt.Errorf("the version is %s; build in a git clone, from which Go reads it", info.Main.Version)
	}
	return info.Main.Version, nil
}
