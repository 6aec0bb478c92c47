// Package torchfile reads the tensors of a file from PyTorch's torch.save: a tensor, a list, a state dict, a checkpoint or a
// whole module. Such a file is a pickle, which is a program. Nothing of it is run here; its calls are only recorded and looked at.
package torchfile

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/nlpodyssey/gopickle/types"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// legacyMagic is the number that is pickled first in the format of PyTorch before 1.6.
const legacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"

func isLegacy(data []byte) bool {
	const within = 32
	return bytes.HasPrefix(data, []byte{0x80}) && bytes.Contains(data[:min(len(data), within)], []byte(legacyMagic))
}

// Is reports whether data is from torch.save.
func Is(data []byte) bool { return isLegacy(data) || folderOf(data) != nil }

// folderOf returns the folder of a zip file that holds data.pkl, or nil.
func folderOf(data []byte) map[string]*zip.File {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil
	}
	folder := map[string]*zip.File{}
	for _, file := range files.File {
		_, name, _ := strings.Cut(file.Name, "/")
		folder[name] = file
	}
	if folder["data.pkl"] == nil {
		return nil
	}
	return folder
}

var storageTypes = map[global]ndarray.Type{
	"torch.DoubleStorage": "f8", "torch.FloatStorage": "f4", "torch.HalfStorage": "f2", "torch.BFloat16Storage": ndarray.BFloat16,
	"torch.ComplexDoubleStorage": "c16", "torch.ComplexFloatStorage": "c8", "torch.BoolStorage": "b1", "torch.ByteStorage": "u1",
	"torch.LongStorage": "i8", "torch.IntStorage": "i4", "torch.ShortStorage": "i2", "torch.CharStorage": "i1",
}

// A storage is a run of values, which one or more tensors view.
type storage struct {
	kind   ndarray.Type
	count  int
	open   func() (io.ReadCloser, error)
	values *ndarray.Array // nil until it is needed
}

type decoder struct {
	order    binary.ByteOrder
	storages map[string]*storage
	budget   ndarray.Budget
}

// Decode returns the tensors, under names such as "model.layers.0.phase". A lone tensor has the name "".
func Decode(data []byte) (ndarray.Archive, error) {
	d := decoder{order: binary.LittleEndian, storages: map[string]*storage{}}
	load := d.loadZip
	if isLegacy(data) {
		load = d.loadLegacy
	}
	root, err := load(data)
	if err != nil {
		return ndarray.Archive{}, err
	}
	var found finder
	if err := found.search("", root); err != nil {
		return ndarray.Archive{}, err
	}
	for _, t := range found.tensors {
		if err := d.budget.Spend(memoryBytes(t.storage.kind, t.count)); err != nil {
			return ndarray.Archive{}, err
		}
	}
	archive := ndarray.Archive{Arrays: map[string]ndarray.Array{}}
	for _, t := range found.tensors {
		if err := t.storage.read(d.order); err != nil {
			return ndarray.Archive{}, err
		}
		if _, taken := archive.Arrays[t.name]; taken {
			t.name = fmt.Sprint(t.name, "#", len(archive.Arrays))
		}
		archive.Arrays[t.name] = t.array(*t.storage.values)
	}
	return archive, nil
}

func memoryBytes(kind ndarray.Type, count int) int64 {
	if kind.IsComplex() {
		return 16 * int64(count)
	}
	return 8 * int64(count)
}

// refer resolves a pickle's reference to a storage, which is ("storage", type, key, device, count).
func (d *decoder) refer(reference any) (any, error) {
	const length = 5
	id, ok := reference.(*types.Tuple)
	if ok && id.Len() > 1 && id.Get(0) == "module" { // the legacy format keeps a module's class with its source
		return id.Get(1), nil
	}
	if !ok || id.Len() < length {
		return nil, errMalformed
	}
	class, _ := id.Get(1).(global)
	key, _ := id.Get(2).(string)
	count, ok := id.Get(4).(int)
	kind, known := storageTypes[global(strings.Replace(string(class), ".cuda", "", 1))]
	if !ok || count < 0 {
		return nil, errMalformed
	}
	if !known { // quantized values, or bare bytes; no tensor that is read views them
		return class, nil
	}
	if d.storages[key] == nil {
		d.storages[key] = &storage{kind: kind, count: count}
	}
	return d.storages[key], nil
}

// unpickle reads the pickle that describes the tensors, and checks the sizes of the storages that it names.
func (d *decoder) unpickle(data []byte) (root any, rest []byte, err error) {
	if root, rest, err = unpickle(data, d.refer); err != nil {
		return nil, nil, err
	}
	for _, s := range d.storages {
		if _, err := ndarray.Count([]int{s.count}); err != nil {
			return nil, nil, err
		}
		if err := d.budget.Spend(memoryBytes(s.kind, s.count)); err != nil {
			return nil, nil, err
		}
	}
	return root, rest, nil
}

func (d *decoder) loadZip(data []byte) (root any, err error) {
	folder := folderOf(data)
	description, err := readEntry(folder["data.pkl"])
	if err != nil {
		return nil, ndarray.Damaged(err)
	}
	if len(description) > MaxPickleBytes {
		return nil, errLongPickle
	}
	if order, _ := readEntry(folder["byteorder"]); string(order) == "big" { // older files have no such entry
		d.order = binary.BigEndian
	}
	if root, _, err = d.unpickle(description); err != nil {
		return nil, err
	}
	for key, s := range d.storages {
		if file := folder[path.Join("data", key)]; file != nil && file.UncompressedSize64 == uint64(s.count*s.kind.Bytes()) {
			s.open = file.Open
		}
	}
	return root, nil
}

func readEntry(file *zip.File) ([]byte, error) {
	if file == nil {
		return nil, fs.ErrNotExist
	}
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, MaxPickleBytes+1))
}

// loadLegacy reads three pickles that name the format, the content, the list of storages, and then each storage after its count.
func (d *decoder) loadLegacy(data []byte) (root any, err error) {
	const preambles, countBytes = 3, 8
	for range preambles {
		if _, data, err = unpickle(data, d.refer); err != nil {
			return nil, err
		}
	}
	if root, data, err = d.unpickle(data); err != nil {
		return nil, err
	}
	keys, data, err := unpickle(data, nil)
	if err != nil {
		return nil, err
	}
	for _, item := range membersOf(keys) {
		key, _ := item.Value.(string)
		s := d.storages[key]
		if s == nil || countBytes+s.count*s.kind.Bytes() > len(data) {
			return nil, errMalformed
		}
		values := data[countBytes:][:s.count*s.kind.Bytes()]
		s.open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(values)), nil }
		data = data[countBytes+len(values):]
	}
	return root, nil
}

func (s *storage) read(order binary.ByteOrder) error {
	if s.values != nil {
		return nil
	}
	if s.open == nil {
		return errMalformed
	}
	r, err := s.open()
	if err != nil {
		return ndarray.Damaged(err)
	}
	defer r.Close()
	values, err := s.kind.Read(r, order, s.count)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // a zip file's checksum is tested only by a read at the end
	}
	if err != nil {
		return ndarray.Damaged(err)
	}
	s.values = &values
	return nil
}
