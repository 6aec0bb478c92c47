package main

// The manual's code blocks are tested by their language:
//   - The "sh" blocks of a page run in order, in an empty folder.
//   - A "text" block holds lines that the command before it prints. Their decimal numbers may differ, and "..." ends a line early.
//     The command must succeed, unless one of those lines is the verdict FAIL.
//   - A block whose first line is a comment with a file's name, such as "# small.toml", is saved in that folder.
//   - A "console" block needs a bench, a server, a file of the reader's or a long time, so it is only parsed.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	namedFile   = regexp.MustCompile(`^# (\S+\.\w+)\n`)
)

func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.ToSlash(path)] = string(text)
	}
	return pages
}

// pageScript turns a page's examples into a test script, which is empty if it has no command to run.
func pageScript(page string) string {
	var commands []string
	var files strings.Builder
	latest := 0 // the index of the command that printed the text
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		language, text := block[1], block[2]
		if name := namedFile.FindStringSubmatch(text); name != nil {
			fmt.Fprintf(&files, "-- %s --\n%s", name[1], text)
		}
		for line := range strings.Lines(text) {
			switch {
			case language == "text":
				if strings.HasPrefix(line, "FAIL") {
					commands[latest] = "! " + commands[latest]
				}
				commands = append(commands, "stdout '"+strings.ReplaceAll(outputPattern(line), "'", "''")+"'\n")
			case language == "sh" && strings.HasPrefix(line, "thzlab "):
				latest = len(commands)
				commands = append(commands, "exec "+line)
			}
		}
	}
	if len(commands) == 0 {
		return ""
	}
	return strings.Join(commands, "") + files.String()
}

func outputPattern(line string) string {
	pattern := regexp.QuoteMeta(strings.TrimSuffix(strings.Join(strings.Fields(line), " "), " ..."))
	pattern = regexp.MustCompile(`\d+\\\.\d+(e-\d+)?`).ReplaceAllLiteralString(pattern, `[\d.e-]+`)
	return strings.ReplaceAll(pattern, " ", " +")
}

func TestTheManualsCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	scripts := t.TempDir()
	for path, page := range manualPages(t) {
		if script := pageScript(page); script != "" {
			if err := os.WriteFile(filepath.Join(scripts, filepath.Base(path)+".txt"), []byte(script), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	testscript.Run(t, scriptParams(t, scripts))
}

func TestTheManualsOtherCommandsExist(t *testing.T) {
	commandLine := regexp.MustCompile(`(?m)^thzlab ([^#>\n]*)`)
	for path, page := range manualPages(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
			if block[1] != "console" {
				continue
			}
			for _, line := range commandLine.FindAllStringSubmatch(block[2], -1) {
				cmd, rest, err := rootCommand().Find(strings.Fields(line[1]))
				if err == nil {
					err = cmd.ParseFlags(rest)
				}
				if err == nil {
					err = errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
				}
				if err != nil {
					t.Errorf("%s: %s: %v", path, line[0], err)
				}
			}
		}
	}
}

// anchors lists the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		name := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`(?:\]\(|src=")([^)":#]*)(?:#([^)]*))?[)"]`).FindAllStringSubmatch(page, -1) {
			target, anchor := path, link[2]
			if link[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), link[1]))
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading %q", path, target, anchor)
			}
		}
	}
}
