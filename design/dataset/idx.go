package dataset

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// readIDX reads the training or the test images of a folder. It returns nil if the folder has no IDX images at all.
func readIDX(files fs.FS, test bool) (*Set, error) {
	names := idxFiles(files)
	if len(names) == 0 {
		return nil, nil
	}
	matching := func(kind string) (found []string) {
		for _, name := range names {
			base := strings.ToLower(path.Base(name))
			isTest := strings.Contains(base, "t10k") || strings.Contains(base, "test")
			if isTest == test && strings.Contains(base, kind) {
				found = append(found, name)
			}
		}
		return found
	}
	images, labels := matching("images"), matching("labels")
	if len(images) == 0 {
		usual := "train"
		if test {
			usual = "t10k"
		}
		return nil, fmt.Errorf("there is no file named like %s-images-idx3-ubyte", usual)
	}
	if len(images) > 1 || len(labels) > 1 {
		return nil, fmt.Errorf("it holds several sets (%s); put one in a folder of its own", strings.Join(append(images, labels...), ", "))
	}
	shape, pixels, err := readIDXFile(files, images[0], 3)
	if err != nil {
		return nil, err
	}
	set := &Set{Rows: shape[1], Columns: shape[2], Pixels: pixels}
	if len(labels) == 1 {
		if _, set.Labels, err = readIDXFile(files, labels[0], 1); err != nil {
			return nil, err
		}
		if len(set.Labels) != set.Len() {
			return nil, fmt.Errorf("%s has %d labels for %d images", labels[0], len(set.Labels), set.Len())
		}
	}
	if strings.HasPrefix(strings.ToLower(path.Base(images[0])), "emnist") {
		set.uprightEMNIST(strings.Contains(strings.ToLower(images[0]), "letters"))
	}
	return set, nil
}

// idxFiles lists the IDX files in a folder or, if there are none, up to two levels down, where torchvision puts them.
// A gzipped file gives way to its unpacked copy.
func idxFiles(files fs.FS) (names []string) {
	for _, pattern := range []string{"*", "*/*", "*/*/*"} {
		all, _ := fs.Glob(files, pattern) // the patterns are well formed
		all = slices.DeleteFunc(all, func(name string) bool {
			base := strings.TrimSuffix(strings.ToLower(path.Base(name)), ".gz")
			if !strings.HasSuffix(base, "ubyte") || strings.HasPrefix(base, ".") {
				return true
			}
			info, err := fs.Stat(files, name)
			return err != nil || info.IsDir()
		})
		for _, name := range all {
			if plain, zipped := strings.CutSuffix(name, ".gz"); !zipped || !slices.Contains(all, plain) {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			break
		}
	}
	return names
}

// uprightEMNIST undoes that set's habits: its pictures are transposed, and its letters count from 1.
func (s *Set) uprightEMNIST(letters bool) {
	for i := range s.Len() {
		picture := s.Picture(i)
		stored := bytes.Clone(picture)
		for at := range picture {
			picture[at] = stored[at%s.Rows*s.Columns+at/s.Rows]
		}
		if letters && s.Labels != nil {
			s.Labels[i]--
		}
	}
	s.Rows, s.Columns = s.Columns, s.Rows
}

func readIDXFile(files fs.FS, name string, dimensions int) (shape []int, values []byte, err error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	r, err := unzipped(file)
	if err == nil {
		shape, values, err = decodeIDX(r, dimensions)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("it is cut short; download it again")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return shape, values, nil
}

// unzipped goes by content, as browsers often unpack a download and keep its name.
func unzipped(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func decodeIDX(r io.Reader, dimensions int) (shape []int, values []byte, err error) {
	const unsignedBytes = 0x0800
	header := make([]uint32, 1+dimensions)
	if err := binary.Read(r, binary.BigEndian, header); err != nil {
		return nil, nil, err
	}
	if header[0] != unsignedBytes+uint32(dimensions) {
		return nil, nil, fmt.Errorf("not an IDX file of bytes in %d dimensions", dimensions)
	}
	size := uint64(1)
	for _, n := range header[1:] {
		if size *= uint64(n); size == 0 || size > MaxBytes {
			return nil, nil, fmt.Errorf("its shape %v is empty or past the limit of %d MB", header[1:], MaxBytes>>20)
		}
		shape = append(shape, int(n))
	}
	var content bytes.Buffer
	const trusted = 64 << 20 // bytes that are allocated before they have been seen
	content.Grow(int(min(size, trusted)) + bytes.MinRead)
	if _, err := io.CopyN(&content, r, int64(size)); err != nil {
		return nil, nil, err
	}
	// Reading on to the end makes gzip check its checksum.
	if extra, err := io.CopyN(io.Discard, r, 1); extra > 0 {
		return nil, nil, errors.New("it is longer than its header says")
	} else if !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	return shape, content.Bytes(), nil
}
