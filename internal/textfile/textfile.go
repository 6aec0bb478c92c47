// Package textfile turns the bytes of a user's text file into UTF-8.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads data as UTF-8. A byte-order mark selects UTF-8 or UTF-16 and is dropped.
func NewReader(data []byte) io.Reader {
	return transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Decode returns all that NewReader reads.
func Decode(data []byte) ([]byte, error) { return io.ReadAll(NewReader(data)) }
