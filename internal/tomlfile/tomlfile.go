// Package tomlfile decodes configs strictly, with errors that name the file, the line and the remedy.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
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

// mostSlips is how many unknown keys are still taken for mistakes in typing. A design that is given as a bench config has more.
const mostSlips = 3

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
		err := fmt.Errorf("%s:%d: unknown key %q; the nearest is %q", name, line, key, nearest(key, keysOf(reflect.TypeOf(dst), "")))
		if n := len(unknown.Errors); n > mostSlips {
			return fmt.Errorf("%w, but with %d unknown keys this may be the wrong kind of file", err, n)
		}
		return err
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("%s:%d: %s", name, line, explain(strings.TrimPrefix(bad.Error(), "toml: ")))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// explain adds a remedy to the decoder's reason, and takes Go's names out of it.
func explain(reason string) string {
	mismatch := regexp.MustCompile(`^cannot decode TOML (.+) into .* type \*?(\S+)$`).FindStringSubmatch(reason)
	wanted := map[string]string{"float64": "a number without quotes", "int": "a whole number without quotes", "bool": "true or false", "string": "text in quotes"}
	switch {
	case mismatch != nil && wanted[mismatch[2]] != "":
		return fmt.Sprintf("this key takes no %s; give %s", mismatch[1], wanted[mismatch[2]])
	case strings.Contains(reason, "escape") || strings.Contains(reason, "unicode"):
		return reason + `; put text with a backslash in single quotes, as in 'C:\lab\model.npz'`
	case strings.Contains(reason, "U+00C2") || strings.Contains(reason, "U+00E2"): // the first byte of such a character
		return "there is a special space, quote, dash or unit sign, as from a web page; type that line again"
	}
	return fmt.Sprintf("%.200s; correct that line", reason)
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
