package journal

// Follower is a Reader of one kind of record, which keeps a running sum of them.
type Follower[R any] struct {
	reader *Reader
	decode func(line []byte) (R, error)
	apply  func(R)
}

// Follow starts at the first record. decode parses and checks a record, and apply adds it to the sum.
func Follow[R any](path string, decode func(line []byte) (R, error), apply func(R)) *Follower[R] {
	return &Follower[R]{NewReader(path), decode, apply}
}

// Each passes visit, which may be nil, each record written since the last call, before it is added to the sum.
// After an error from visit, the next call starts at that record.
func (f *Follower[R]) Each(visit func(R) error) error {
	return f.reader.Each(f.take(visit))
}

// Continue locks the journal, adds all its records to the sum, and returns a Writer for more.
func (f *Follower[R]) Continue() (*Writer, error) { return Open(f.reader.path, f.take(nil)) }

func (f *Follower[R]) take(visit func(R) error) func([]byte) error {
	return func(line []byte) error {
		record, err := f.decode(line)
		if err == nil && visit != nil {
			err = visit(record)
		}
		if err == nil {
			f.apply(record)
		}
		return err
	}
}
