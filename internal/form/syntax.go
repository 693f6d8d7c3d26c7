package form

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
)

// A reader makes JSON of what was typed. Its errors never quote that, since it may be secret.
type reader func(typed string) (string, error)

// A syntax is how a person writes a value that fits on a line.
type syntax struct {
	hint       string
	read       reader
	mayBeEmpty bool
}

var (
	// A leading zero means octal to some, and a comma is a decimal point to others.
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	number      = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	boolean     = regexp.MustCompile(`^(true|false)$`)
	instant     = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)? ?(Z|[-+](?:[01]\d|2[0-3]):[0-5]\d)$`)
)

func syntaxOf(part codec.Part) (_ syntax, fitsOnALine bool) {
	switch name := part.Type; {
	case part.Format == codec.DurationFormat:
		return syntax{hint: "a duration in h, m, s or ms, such as 1h30m", read: readDuration}, true
	case name == codec.TimePart:
		return syntax{hint: "a time with its offset, such as 2027-03-01 09:30+01:00, or Z for UTC", read: readTime}, true
	case name == codec.BytesPart:
		return syntax{"bytes, in base64", readText, true}, true
	case name == "string" || part.Format == codec.TextFormat:
		return syntax{"text", readText, true}, true
	case name == "bool":
		return syntax{hint: "true or false", read: matching(boolean, "it must be true or false")}, true
	case strings.HasPrefix(name, "float"):
		return syntax{hint: "a number, such as 1250.5", read: matching(number, "it must be a number such as 1250.5, with a point for decimals and no separators")}, true
	case strings.HasPrefix(name, "int"), strings.HasPrefix(name, "uint"):
		return syntax{hint: "a whole number", read: matching(wholeNumber, "it must be a whole number, with no separators or leading zeros")}, true
	}
	return syntax{}, false
}

func quote(text string) string { return string(codec.EncodeOwn(text)) }

func readText(typed string) (string, error) { return quote(typed), nil }

// matching passes the digits on as they are, so that no number is rounded on its way.
func matching(pattern *regexp.Regexp, problem string) reader {
	return func(typed string) (string, error) {
		typed = strings.TrimSpace(typed)
		if !pattern.MatchString(typed) {
			return "", errors.New(problem)
		}
		return typed, nil
	}
}

func readDuration(typed string) (string, error) {
	d, err := time.ParseDuration(strings.TrimSpace(typed))
	if err != nil {
		return "", errors.New("it must be a duration with its units, such as 1h30m, 45s or 48h")
	}
	return strconv.FormatInt(int64(d), 10), nil
}

func readTime(typed string) (string, error) {
	parts := instant.FindStringSubmatch(strings.TrimSpace(typed))
	if parts == nil {
		return "", errors.New("it must have a date, a time and an offset, such as 2027-03-01 09:30+01:00, or 2027-03-01 08:30Z for UTC")
	}
	date, clock, seconds, offset := parts[1], parts[2], parts[3], parts[4]
	if seconds == "" {
		seconds = ":00"
	}
	spelled := date + "T" + clock + seconds + offset
	if _, err := time.Parse(time.RFC3339, spelled); err != nil {
		return "", errors.New("there is no such date or time")
	}
	return quote(spelled), nil
}

func readJSON(typed string) (string, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(typed)); err != nil {
		return "", errors.New("it is not JSON: put text in double quotes, and check the commas and brackets")
	}
	return compact.String(), nil
}

func eachLine(read reader) reader {
	return func(typed string) (string, error) {
		lines := strings.Split(strings.TrimRight(typed, "\r\n"), "\n")
		for i, line := range lines {
			if strings.TrimSpace(line) == "" {
				return "", fmt.Errorf("line %d is blank: remove it", i+1)
			}
			var err error
			lines[i], err = read(strings.TrimSuffix(line, "\r"))
			if err != nil {
				return "", fmt.Errorf("line %d: %w", i+1, err)
			}
		}
		return "[" + strings.Join(lines, ",") + "]", nil
	}
}

// quoted is for a field whose JSON is written inside a text.
func quoted(read reader) reader {
	return func(typed string) (string, error) {
		value, err := read(typed)
		return quote(value), err
	}
}
