package torchfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/nlpodyssey/gopickle/pickle"
	"github.com/nlpodyssey/gopickle/types"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// MaxPickleBytes limits the part of a file that describes its tensors.
const MaxPickleBytes = 16 << 20

// maxOps bounds the memory of unpickling, in which one byte can make an item. Most items take a second opcode, which memoizes them.
const maxOps = 2 * MaxItems

var (
	errManyItems  = fmt.Errorf("the limit is %d items, nested %d deep, with names of %d bytes; save the state_dict() alone", MaxItems, MaxDepth, maxNameBytes)
	errMalformed  = ndarray.Damaged(errors.New("it is not what torch.save writes"))
	errLongPickle = fmt.Errorf("besides tensors it holds more than the limit of %d MB; save the state_dict() alone", MaxPickleBytes>>20)
)

// A global is a Python class or function, by its full name. Calling it only makes a record of the call.
type global string

// A call is that record. It takes whatever a pickle then does to the result.
type call struct {
	of    global
	args  []any
	state any
	items types.Dict
}

func (g global) Call(args ...any) (any, error)  { return &call{of: g, args: args}, nil }
func (g global) PyNew(args ...any) (any, error) { return g.Call(args...) }

func (c *call) Set(key, value any) { c.items.Set(key, value) }
func (c *call) Append(value any)   { c.items.Set(len(c.items), value) }

func (c *call) PySetState(state any) error {
	c.state = state
	return nil
}

// unpickle reads the pickle at the start of data, and returns the rest. A reference to a tensor's values goes through refer.
func unpickle(data []byte, refer func(id any) (any, error)) (value any, rest []byte, err error) {
	size, err := measure(data)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if recover() != nil { // gopickle panics on some damaged pickles
			value, rest, err = nil, nil, errMalformed
		}
	}()
	u := pickle.NewUnpickler(bytes.NewReader(data[:size]))
	u.FindClass = func(module, name string) (any, error) { return global(module + "." + name), nil }
	u.PersistentLoad = refer
	if value, err = u.Load(); err != nil {
		return nil, nil, errMalformed
	}
	return value, data[size:], nil
}

// The opcodes of pickle's binary protocols, by what follows them.
const (
	opStop   = '.'
	opGlobal = 'c' // two lines
	opFrame  = 0x95
	opsAlone = "(012NQRabde}l]ost)u\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94"
)

var (
	// argumentBytes has the opcodes with an argument of fixed size.
	argumentBytes = map[byte]int{'K': 1, 'h': 1, 'q': 1, 0x80: 1, 'M': 2, 'J': 4, 'j': 4, 'r': 4, 'G': 8}
	// lengthBytes has those that are followed by a length, and then by that many bytes.
	lengthBytes = map[byte]int{'U': 1, 'C': 1, 0x8a: 1, 0x8c: 1, 'T': 4, 'X': 4, 'B': 4, 0x8d: 8, 0x8e: 8, 0x96: 8, opFrame: 8}
)

// measure finds the end of a pickle, and checks each length in it, as gopickle allocates what a length claims.
func measure(data []byte) (size int, err error) {
	for ops := 0; size < len(data); ops++ {
		if size > MaxPickleBytes {
			return 0, errLongPickle
		}
		if ops > maxOps {
			return 0, errManyItems
		}
		op, rest := data[size], data[size+1:]
		size++
		switch width := lengthBytes[op]; {
		case op == opStop:
			return size, nil
		case op == opGlobal:
			module, rest, _ := bytes.Cut(rest, []byte("\n"))
			name, _, _ := bytes.Cut(rest, []byte("\n"))
			size += len(module) + len(name) + 2
		case width > 0:
			var padded [8]byte
			copy(padded[:width], rest)
			length := binary.LittleEndian.Uint64(padded[:])
			if length > uint64(len(rest)) {
				return 0, errMalformed
			}
			if size += width; op != opFrame { // a frame holds more opcodes
				size += int(length)
			}
		case argumentBytes[op] > 0 || strings.IndexByte(opsAlone, op) >= 0:
			size += argumentBytes[op]
		default:
			return 0, errMalformed
		}
	}
	return 0, errMalformed
}
