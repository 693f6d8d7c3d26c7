package codec

import "encoding/json"

// EncodeOwn encodes a value of one of Baton's own types, which cannot fail.
func EncodeOwn[T any](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// DecodeEach decodes the texts that a read returned, unless that failed.
func DecodeEach[T any](texts []string, err error) ([]T, error) {
	values := make([]T, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = json.Unmarshal([]byte(texts[i]), &values[i])
	}
	return values, err
}
