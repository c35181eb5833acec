package evidence

import (
	"fmt"
	"io"
)

const (
	maxRecordSize = 16 << 20
	// maxRecordValues bounds memory where size does not: the three bytes "{}," can decode to a hundred.
	maxRecordValues = 500_000
)

// readBounded reads the JSON of a record or a proof. Its errors follow the name of what was read.
func readBounded(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxRecordSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot be read: %w", err)
	case len(data) > maxRecordSize:
		return nil, fmt.Errorf("is larger than %d MiB", maxRecordSize>>20)
	case countValues(data) > maxRecordValues:
		return nil, fmt.Errorf("holds more than %d values", maxRecordValues)
	}
	return data, nil
}

// countValues counts what comes before a value, so an empty object or list counts twice.
func countValues(data []byte) (count int) {
	inString := false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			inString = !inString
		case inString && b == '\\':
			i++
		case !inString && (b == ',' || b == '{' || b == '['):
			count++
		}
	}
	return count
}
