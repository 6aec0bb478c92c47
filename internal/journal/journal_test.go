package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type fataler interface{ Fatal(...any) }

func write(t fataler, path string, records ...string) {
	w, err := Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		err = errors.Join(err, w.Append(record))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
}

func readAll(r *Reader) (records []string, err error) {
	err = r.Each(func(record []byte) error {
		records = append(records, strings.Trim(string(record), `"`))
		return nil
	})
	return records, err
}

// The checksum is that of zlib.crc32(b'"abc"').
func TestLine(t *testing.T) {
	if line, _ := Line("abc"); string(line) != "2e5a7dd1 \"abc\"\n" {
		t.Errorf("got %q", line)
	}
}

func TestACutAnywhereLosesOnlyTheLastRecord(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	records := []string{"one", "two", "three"}
	write(t, path, records...)
	whole, _ := os.ReadFile(path)
	rapid.Check(t, func(t *rapid.T) {
		kept := whole[:rapid.IntRange(0, len(whole)).Draw(t, "cut")]
		zeros := make([]byte, rapid.IntRange(0, 40).Draw(t, "unwritten"))
		if err := os.WriteFile(path, slices.Concat(kept, zeros), 0o666); err != nil {
			t.Fatal(err)
		}
		write(t, path, "next")
		want := slices.Concat(records[:bytes.Count(kept, []byte("\n"))], []string{"next"})
		if got, err := readAll(NewReader(path)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestDamageIsRefusedAndKept(t *testing.T) {
	for _, c := range []struct{ old, damaged, want string }{
		{"two", "twx", "journal:2: damaged"},
		{"\n", "\r", "journal:1: damaged"},
		{`"`, "'", "journal:1: damaged"}, // no line is left whole, as after an editor's search and replace
	} {
		path := filepath.Join(t.TempDir(), "journal")
		write(t, path, "one", "two", "three")
		data, _ := os.ReadFile(path)
		data = bytes.ReplaceAll(data, []byte(c.old), []byte(c.damaged))
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := Open(path, nil)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || !bytes.Equal(after, data) || InUse(path) {
			t.Errorf("got %v, and the file is now %q", err, after)
		}
	}
}

func TestAnEditorsSpacesAndBlankLinesDoNoHarm(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	write(t, path, "one", "two")
	data, _ := os.ReadFile(path)
	if err := os.WriteFile(path, bytes.ReplaceAll(data, []byte("\n"), []byte(" \r\n\r\n\r\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	write(t, path, "next")
	if got, err := readAll(NewReader(path)); err != nil || !slices.Equal(got, []string{"one", "two", "next"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFollowingAndLocking(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	w, err := Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "in use") || !InUse(path) {
		t.Errorf("a second writer got %v", err)
	}
	reader := NewReader(path)
	for _, want := range []string{"one", "two"} {
		if err := w.Append(want); err != nil {
			t.Fatal(err)
		}
		refusal := errors.New("not now")
		if err := reader.Each(func([]byte) error { return refusal }); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
		if got, err := readAll(reader); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if err := w.Close(); err != nil || InUse(path) {
		t.Errorf("closing gave %v, and left it in use: %t", err, InUse(path))
	}
}

func FuzzReader(f *testing.F) {
	line, _ := Line(map[string]int{"a": 1})
	f.Add(slices.Concat(line, line, line[:5]))
	path := filepath.Join(f.TempDir(), "journal")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		before, err := readAll(NewReader(path))
		if err != nil {
			return
		}
		write(t, path, "next")
		if after, err := readAll(NewReader(path)); err != nil || !slices.Equal(after, append(before, "next")) {
			t.Errorf("had %q; after appending, %q and %v", before, after, err)
		}
	})
}

func TestLastIsWhatAReaderGetsLast(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.log")
	rapid.Check(t, func(r *rapid.T) {
		var content, want []byte
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, 9000), 0, 5).Draw(r, "sizes") {
			line, _ := Line(strings.Repeat("a", size))
			content = append(content, line...)
		}
		content = content[:len(content)-rapid.IntRange(0, min(len(content), 20)).Draw(r, "torn")]
		if len(content) > 0 && content[len(content)-1] != '\n' && len(content) > 16<<10 {
			r.Skip("a long torn line may push the record before it out of reach")
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			r.Fatal(err)
		}
		_ = NewReader(path).Each(func(record []byte) error { want = slices.Clone(record); return nil })
		if got, err := Last(path); err != nil || !slices.Equal(got, want) {
			r.Fatalf("got %d bytes and %v, want %d", len(got), err, len(want))
		}
	})
}
