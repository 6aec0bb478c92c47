package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"
)

// Reader follows a journal, which may be growing. It holds no file open between calls.
type Reader struct {
	path   string
	offset int64
	lines  int
}

// NewReader starts at the first record.
func NewReader(path string) *Reader { return &Reader{path: path} }

// Each passes visit the JSON of each record that it has not yet accepted; the bytes are valid only during the call.
// After an error from visit, the next call starts at that record. A torn tail is left for later.
func (r *Reader) Each(visit func(record []byte) error) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(io.NewSectionReader(file, r.offset, max(info.Size()-r.offset, 0)))
	lines.Buffer(make([]byte, 64<<10), MaxRecordBytes)
	lines.Split(wholeLines)
	torn := false
	for lines.Scan() {
		payload, intact := verify(lines.Bytes())
		switch blank := !intact && len(bytes.TrimSpace(lines.Bytes())) == 0; {
		case torn && blank:
			continue
		case torn: // a crash tears only the last line, and more than that is not for Open to drop
			return r.damaged()
		case intact:
			if err := visit(payload); err != nil {
				return err
			}
		case !blank:
			torn = true
			continue
		}
		r.offset += int64(len(lines.Bytes()))
		r.lines++
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) || errors.Is(lines.Err(), errLineEnds) {
		return r.damaged()
	}
	return lines.Err()
}

func (r *Reader) damaged() error {
	return fmt.Errorf("%s:%d: damaged record; restore the file from a copy, or delete the lines from there on and resume", r.path, r.lines+1)
}

var errLineEnds = errors.New("lines end in CR alone")

// wholeLines yields lines with their ends, and never an unfinished one.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if atEOF && bytes.Count(data, []byte("\r")) > 1 { // many records, which would pass for one torn tail
		return 0, nil, errLineEnds
	}
	return 0, nil, nil
}

func verify(line []byte) (payload []byte, intact bool) {
	digits, payload, found := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	sum, err := strconv.ParseUint(string(digits), 16, 32)
	return payload, found && err == nil && len(payload) > 0 && uint32(sum) == crc32.ChecksumIEEE(payload)
}

// Last returns the JSON of a journal's last whole record, without reading the others. It is nil if there is none, or that is a long one.
func Last(path string) ([]byte, error) {
	const tailBytes = 16 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	tail := make([]byte, min(size, tailBytes))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	tail = bytes.TrimSpace(tail[:bytes.LastIndexByte(tail, '\n')+1])
	if payload, intact := verify(tail[bytes.LastIndexByte(tail, '\n')+1:]); intact {
		return payload, nil
	}
	return nil, nil
}
