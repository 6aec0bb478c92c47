// Package tomlfile decodes configs strictly, with errors that name the file, the line and the remedy.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"

	"github.com/thzlab/thzlab/internal/textfile"
)

// MaxBytes is the longest config. The decoder's time grows with the square of the number of keys.
const MaxBytes = 64 << 10

// maxKeyRunes is how much of an unknown key is shown, and compared with the known ones.
const maxKeyRunes = 80

// Decode fills the struct that dst points to. Fields that the text omits keep their values,
// so callers set defaults first. The name appears in errors.
func Decode(name string, data []byte, dst any) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("%s has %d bytes, and the limit is %d KB; give a TOML file", name, len(data), MaxBytes>>10)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(dst)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		key := fmt.Sprintf("%.*s", maxKeyRunes, strings.Join(first.Key(), "."))
		return fmt.Errorf("%s:%d: unknown key %q; the nearest is %q", name, line, key, nearest(key, keysOf(reflect.TypeOf(dst), "")))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		reason, remedy := strings.TrimPrefix(bad.Error(), "toml: "), "correct that line"
		if strings.Contains(reason, "escape") || strings.Contains(reason, "unicode") {
			remedy = `put text with a backslash in single quotes, as in 'C:\lab\model.npz'`
		}
		return fmt.Errorf("%s:%d: %.200s; %s", name, line, reason, remedy)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// keysOf lists the dotted keys and tables that a type accepts.
func keysOf(t reflect.Type, prefix string) []string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var keys []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		switch {
		case name == "" && field.Anonymous:
			keys = append(keys, keysOf(field.Type, prefix)...)
		case name != "" && name != "-":
			keys = append(keys, prefix+name)
			keys = append(keys, keysOf(field.Type, prefix+name+".")...)
		}
	}
	return keys
}

// nearest prefers the same key in another table, as a key under the wrong heading is the commonest slip.
func nearest(key string, known []string) string {
	leaf := func(k string) string { return k[strings.LastIndex(k, ".")+1:] }
	cost := func(k string) int {
		return 4*levenshtein.ComputeDistance(leaf(key), leaf(k)) + levenshtein.ComputeDistance(key, k)
	}
	return slices.MinFunc(known, func(a, b string) int { return cost(a) - cost(b) })
}
