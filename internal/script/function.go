package script

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/thzlab/thzlab/internal/logbook"
)

// Trait marks a Function.
type Trait int

const (
	// Desk marks a function that works only on what has been measured. After a scan has been redone,
	// the calls of such functions at the end of a journal are made again.
	Desk Trait = iota
	// Costly marks a function that takes long even in a rehearsal.
	Costly
)

// Function is something that a script can call, and whose calls are journalled.
type Function struct {
	Name string

	traits []Trait
	args   reflect.Type
	run    func(ctx context.Context, args json.RawMessage) (json.RawMessage, error)
}

// Func makes a Function of a Go function. The fields of the struct A are its arguments, in order and by their JSON names;
// one is optional if it is tagged omitzero. The script gets the JSON of the result, with objects as structs.
func Func[A, R any](name string, run func(context.Context, A) (R, error), traits ...Trait) Function {
	return Function{Name: name, traits: traits, args: reflect.TypeFor[A](), run: func(ctx context.Context, encoded json.RawMessage) (json.RawMessage, error) {
		var args A
		if err := json.Unmarshal(encoded, &args); err != nil {
			return nil, err
		}
		result, err := run(ctx, args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}}
}

// Is reports whether the function has a trait.
func (f Function) Is(trait Trait) bool { return slices.Contains(f.traits, trait) }

// Params lists the names of the arguments, and which of them are optional.
func (f Function) Params() (names []string, optional []bool) {
	for field := range f.args.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		names, optional = append(names, name), append(optional, options == "omitzero")
	}
	return names, optional
}

func takes(names []string) string {
	if len(names) == 0 {
		return "it takes no arguments"
	}
	return "it takes " + strings.Join(names, ", ")
}

// inOrder gives a value for each name, or nil where the script gave none.
func inOrder(names []string, args starlark.Tuple, named []starlark.Tuple) ([]starlark.Value, error) {
	if len(args) > len(names) {
		return nil, fmt.Errorf("%d arguments are too many; %s", len(args), takes(names))
	}
	given := make([]starlark.Value, len(names))
	copy(given, args)
	for _, pair := range named {
		name, _ := starlark.AsString(pair[0])
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no argument %s; %s", name, takes(names))
		} else if given[i] != nil {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		given[i] = pair[1]
	}
	return given, nil
}

// bind encodes a call's arguments in one form, however the script wrote them.
func (f Function) bind(thread *starlark.Thread, args starlark.Tuple, named []starlark.Tuple) (json.RawMessage, error) {
	names, optional := f.Params()
	given, err := inOrder(names, args, named)
	if err != nil {
		return nil, err
	}
	bound := reflect.New(f.args).Elem()
	for i, value := range given {
		if value == nil || value == starlark.None {
			if !optional[i] {
				return nil, fmt.Errorf("%s is missing; %s", names[i], takes(names))
			}
		} else if holdsNone(value, listDepth) { // which JSON would turn into 0
			return nil, fmt.Errorf("%s holds None, as the power of a reading does without a calibration; give a value for each item", names[i])
		} else if field := bound.Field(i); !assign(thread, value, field.Addr().Interface()) {
			return nil, fmt.Errorf("%s must be %s, not %.60s", names[i], describe(field.Type()), value.String())
		}
	}
	encoded, err := json.Marshal(bound.Interface())
	if len(encoded) > MaxBytes {
		return nil, fmt.Errorf("the arguments take %d bytes, and the limit is %d MB; give fewer values", len(encoded), MaxBytes>>20)
	}
	return encoded, err
}

// listDepth is that of the deepest argument, a list of lists.
const listDepth = 2

func holdsNone(value starlark.Value, depth int) bool {
	if items, ok := value.(starlark.Iterable); ok && depth > 0 {
		for item := range starlark.Elements(items) {
			if item == starlark.None || holdsNone(item, depth-1) {
				return true
			}
		}
	}
	return false
}

func assign(thread *starlark.Thread, value starlark.Value, to any) bool {
	encoded, err := starlark.Call(thread, starlarkjson.Module.Members["encode"], starlark.Tuple{value}, nil)
	text, _ := starlark.AsString(encoded)
	return err == nil && json.Unmarshal([]byte(text), to) == nil
}

// A Described type of argument says in words what a script must give for it.
type Described interface{ Describe() string }

func describe(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if described, ok := reflect.Zero(t).Interface().(Described); ok {
		return described.Describe()
	}
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "True or False"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "a list, each item " + describe(t.Elem())
	default:
		return "a finite number"
	}
}

// toValue gives a script the same value whether a result is fresh or replayed.
func toValue(encoded json.RawMessage) (starlark.Value, error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var decoded any
	err := decoder.Decode(&decoded)
	return fromJSON(decoded), err
}

func fromJSON(decoded any) starlark.Value {
	switch v := decoded.(type) {
	case bool:
		return starlark.Bool(v)
	case string:
		return starlark.String(v)
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return starlark.MakeInt64(whole)
		}
		number, _ := v.Float64() // it was encoded from one
		return starlark.Float(number)
	case []any:
		items := make([]starlark.Value, len(v))
		for i, item := range v {
			items[i] = fromJSON(item)
		}
		return starlark.NewList(items)
	case map[string]any:
		fields := starlark.StringDict{}
		for name, field := range v {
			fields[name] = fromJSON(field)
		}
		return starlarkstruct.FromStringDict(starlark.String("result"), fields)
	default:
		return starlark.None
	}
}

// Spell writes a call much as a script would.
func Spell(c logbook.Call) string {
	var args []string
	decoder := json.NewDecoder(bytes.NewReader(c.Args))
	decoder.UseNumber()
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var value any
		name, _ := decoder.Token()
		err = decoder.Decode(&value)
		args = append(args, fmt.Sprintf("%v=%s", name, fromJSON(value)))
	}
	return fmt.Sprintf("%s(%.200s)", c.Name, strings.Join(args, ", "))
}
