package torchfile

import (
	"slices"
	"strconv"

	"github.com/nlpodyssey/gopickle/types"
	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// Limits on the search for tensors.
const (
	MaxItems     = 1 << 20
	MaxDepth     = 64
	maxNameBytes = 1 << 10
)

// A tensor is a view of a storage.
type tensor struct {
	name           string
	storage        *storage
	offset, count  int
	shape, strides []int
	// PyTorch conjugates and negates lazily, and saves these marks beside the old values.
	conjugate, negate bool
}

// A finder collects the tensors within dicts, lists and objects.
type finder struct {
	tensors []tensor
	path    []any // the containers that are being searched
	items   int
}

func (f *finder) search(name string, value any) error {
	if f.items++; f.items > MaxItems || len(f.path) > MaxDepth || len(name) > maxNameBytes {
		return errManyItems
	}
	if c, ok := value.(*call); ok && (c.of == "torch._utils._rebuild_tensor_v2" || c.of == "torch._utils._rebuild_tensor") {
		t, err := tensorOf(c.args)
		t.name = name
		f.tensors = append(f.tensors, t)
		return err
	}
	members := membersOf(value)
	if len(members) == 0 || slices.Contains(f.path, value) {
		return nil
	}
	f.path = append(f.path, value)
	for _, member := range members {
		if err := f.search(memberName(name, member.Key), member.Value); err != nil {
			return err
		}
	}
	f.path = f.path[:len(f.path)-1]
	return nil
}

// membersOf lists what a container holds. A member with a nil key goes by the container's name.
func membersOf(value any) (members types.Dict) {
	numbered := func(values []any) {
		for i, value := range values {
			members.Set(i, value)
		}
	}
	switch v := value.(type) {
	case *types.Dict:
		return *v
	case *types.OrderedDict:
		for item := v.List.Front(); item != nil; item = item.Next() {
			entry := item.Value.(*types.OrderedDictEntry)
			members.Set(entry.Key, entry.Value)
		}
	case *types.List:
		numbered(*v)
	case *types.Tuple:
		numbered(*v)
	case *call: // such as a Parameter, whose argument is its tensor, or a module, whose state is its attributes
		for _, argument := range v.args {
			members.Set(nil, argument)
		}
		members.Set(nil, v.state)
		members = append(members, v.items...)
	}
	return members
}

// memberName gives the tensors of a whole module the names that its state_dict() would.
func memberName(container string, key any) string {
	var name string
	switch key := key.(type) {
	case int:
		name = strconv.Itoa(key)
	case string:
		if key != "_modules" && key != "_parameters" && key != "_buffers" {
			name = key
		}
	}
	if container == "" || name == "" {
		return container + name
	}
	return container + "." + name
}

// tensorOf takes the arguments of torch._utils._rebuild_tensor_v2: storage, offset, shape, strides, two that do not matter, and marks.
func tensorOf(args []any) (t tensor, err error) {
	const required, marksAt = 4, 6
	if len(args) < required {
		return t, errMalformed
	}
	var ok [required]bool
	t.storage, ok[0] = args[0].(*storage)
	t.offset, ok[1] = args[1].(int)
	t.shape, ok[2] = integers(args[2])
	t.strides, ok[3] = integers(args[3])
	if slices.Contains(ok[:], false) || len(t.shape) != len(t.strides) || t.offset < 0 || t.offset > ndarray.MaxElements {
		return t, errMalformed
	}
	if t.count, err = ndarray.Count(t.shape); err != nil {
		return t, err
	}
	last := t.offset
	for axis, n := range t.shape {
		last += (n - 1) * t.strides[axis]
	}
	if t.count > 0 && last >= t.storage.count {
		return t, errMalformed
	}
	if len(args) > marksAt {
		for _, mark := range membersOf(args[marksAt]) {
			t.conjugate = t.conjugate || mark.Key == "conj" && mark.Value == true
			t.negate = t.negate || mark.Key == "neg" && mark.Value == true
		}
	}
	return t, nil
}

func integers(value any) (list []int, ok bool) {
	tuple, ok := value.(*types.Tuple)
	if !ok {
		return nil, false
	}
	for _, item := range *tuple {
		n, ok := item.(int)
		if !ok || n < 0 || n > ndarray.MaxArchiveBytes {
			return nil, false
		}
		list = append(list, n)
	}
	return list, true
}

func (t tensor) array(values ndarray.Array) ndarray.Array {
	a := values.Gather(t.shape, t.strides, t.offset)
	if t.negate {
		floats.Scale(-1, a.Data)
	}
	if t.negate != t.conjugate {
		floats.Scale(-1, a.Imag)
	}
	return a
}
