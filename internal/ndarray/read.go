package ndarray

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// Archive is the content of an .npz file, by name without ".npy", or of another file of named arrays.
type Archive struct {
	Arrays map[string]Array
	Texts  map[string]string
}

// IsNPY reports whether data starts as an .npy file does.
func IsNPY(data []byte) bool { return bytes.HasPrefix(data, npy.Magic[:]) }

// IsNPZ reports whether data starts as an .npz file does, with or without entries.
func IsNPZ(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06"))
}

// DecodeNPY reads an array of any numeric type, in any byte order and memory order.
func DecodeNPY(data []byte) (Array, error) {
	s, err := openStream(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Array{}, err
	}
	return s.numbers()
}

// DecodeNPZ reads every array and single string of an archive, and skips entries of other types.
func DecodeNPZ(data []byte) (Archive, error) {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && len(data) > 0 && !IsNPZ(data) {
		return Archive{}, errors.New("this is not an .npz file; check that it is the file you meant")
	} else if err != nil {
		return Archive{}, errors.New("not a whole .npz file (cut short?); copy or save it again")
	}
	// The headers are read first, so that a file past the limit costs no memory.
	var budget Budget
	err = eachStream(files, func(_ string, s *stream) error { return budget.Spend(max(s.rest.N, s.memoryBytes())) })
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{Arrays: map[string]Array{}, Texts: map[string]string{}}
	if err := eachStream(files, archive.add); err != nil {
		return Archive{}, err
	}
	return archive, nil
}

// eachStream visits the entries that hold numbers or text.
func eachStream(files *zip.Reader, visit func(name string, s *stream) error) error {
	for _, file := range files.File {
		name, ok := strings.CutSuffix(file.Name, ".npy")
		if !ok {
			continue
		}
		r, err := file.Open()
		if err != nil {
			return fmt.Errorf("%.60q: %w", file.Name, Damaged(err))
		}
		// One byte more than the entry holds, as its checksum is tested only by a read at its end.
		s, err := openStream(r, int64(min(file.UncompressedSize64, MaxArchiveBytes<<1))+1)
		if err == nil {
			err = visit(name, s)
		}
		r.Close()
		if err != nil && !errors.Is(err, errNotNumbers) {
			return fmt.Errorf("%.60q: %w", file.Name, err)
		}
	}
	return nil
}

func (a Archive) add(name string, s *stream) error {
	if s.isText() && s.count == 1 {
		text, err := s.text()
		if err != nil {
			return err
		}
		a.Texts[name] = text
	} else {
		array, err := s.numbers()
		if err != nil {
			return err
		}
		a.Arrays[name] = array
	}
	if _, err := io.Copy(io.Discard, s.rest); err != nil {
		return Damaged(err)
	}
	return nil
}
