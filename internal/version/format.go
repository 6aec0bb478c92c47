package version

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/thzlab/thzlab/internal/textfile"
)

// CheckFormat fails if a stored file is of a later format than this program writes.
func CheckFormat(name string, found, latest int) error {
	if found > latest {
		return fmt.Errorf("%s has format %d, and this thzlab reads up to %d; update thzlab", name, found, latest)
	}
	return nil
}

// DecodeJSON reads a stored file into dst, of which format is the field that holds the version, and then calls validate if that is not nil.
// A later format is reported before any other fault, which it may well explain.
func DecodeJSON(name string, data []byte, dst any, format *int, latest int, validate func() error) error {
	text, err := textfile.Decode(data)
	if err == nil {
		err = json.Unmarshal(text, dst)
	}
	if err := CheckFormat(name, *format, latest); err != nil {
		return err
	}
	if err == nil && *format < 1 {
		err = errors.New("no format version")
	}
	if err == nil && validate != nil {
		err = validate()
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it from a copy", name, err)
	}
	return nil
}
