package rowwrite

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/baton/baton/internal/table/column"
)

// AppendJSON appends a value as one line of JSON.
func AppendJSON(dst []byte, value any) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	e := json.NewEncoder(out)
	e.SetEscapeHTML(false)
	err := e.Encode(value)
	return out.Bytes(), err
}

// AppendRecordJSON appends a record as one line of JSON, with its columns in order.
func AppendRecordJSON(dst []byte, columns []column.Column, record Record) ([]byte, error) {
	dst = append(dst, '{')
	for _, c := range columns {
		value, err := valueOf(record, c)
		if t, ok := value.(time.Time); ok {
			value = inWholeMinuteZone(t)
			if c.Type == column.Date {
				value = t.Format(time.DateOnly)
			}
		}
		if err == nil {
			dst, _ = appendJSONThen(dst, c.Key, ':') // any text can be encoded
			dst, err = appendJSONThen(dst, value, ',')
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Key, err)
		}
	}
	return append(dst[:len(dst)-1], "}\n"...), nil
}

// appendJSONThen is AppendJSON with next in place of the line feed.
func appendJSONThen(dst []byte, value any, next byte) ([]byte, error) {
	dst, err := AppendJSON(dst, value)
	return append(bytes.TrimSuffix(dst, []byte("\n")), next), err
}
