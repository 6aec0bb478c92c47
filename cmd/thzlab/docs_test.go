package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func codeBlocks(page, language string) (lines []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			line, _, _ = strings.Cut(line, " #")
			lines = append(lines, strings.TrimSpace(strings.TrimPrefix(line, "$ ")))
		}
	}
	return lines
}

// Each page's "sh" blocks run in order, in an empty folder.
func TestTheManualsCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	scripts := t.TempDir()
	for path, page := range manualPages(t) {
		var script string
		for _, line := range codeBlocks(page, "sh") {
			for command := range strings.SplitSeq(line, " && ") {
				if strings.HasPrefix(command, "thzlab ") {
					script += "exec " + command + "\n"
				} else if strings.HasPrefix(command, "cd ") {
					script += command + "\n"
				}
			}
		}
		if script != "" {
			if err := os.WriteFile(filepath.Join(scripts, filepath.Base(path)+".txt"), []byte(script), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	testscript.Run(t, scriptParams(t, scripts))
}

// A "console" block needs a bench, a server or a file of the reader's, so its commands and flags are only parsed.
func TestTheManualsOtherCommandsExist(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, line := range codeBlocks(page, "console") {
			line = regexp.MustCompile(" (>|&&) .*").ReplaceAllString(line, "")
			if arguments, ok := strings.CutPrefix(line, "thzlab "); ok {
				cmd, rest, err := rootCommand().Find(strings.Fields(arguments))
				if err == nil {
					err = cmd.ParseFlags(rest)
				}
				if err == nil {
					err = errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
				}
				if err != nil {
					t.Errorf("%s: %s: %v", path, line, err)
				}
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
