package table

import "github.com/baton/baton/internal/table/input"

// Map says which of the schema's columns each of a file's fills, whatever its header says. An empty name is none.
func (s *Schema) Map(names []string, o Options) error {
	for _, name := range names {
		if _, known := s.byName[key(name)]; name != "" && !known {
			return input.Refuse("the Mapping names %q, but there is no column of that name", input.Excerpt(name))
		}
	}
	s.mapping, s.headerStated = names, o.HeaderRow > 0
	return nil
}

// checkMapping refuses a mapping that was made for another file, or that would lose the first row of a file with no
// header. Without a mapping, such a file is refused for its missing columns.
func (s *Schema) checkMapping(layout *Layout) error {
	if s.mapping == nil {
		return nil
	}
	if len(s.mapping) != layout.Columns {
		return input.Refuse("the Mapping is for %d columns, but the file has %d: map its columns again", len(s.mapping), layout.Columns)
	}
	if s.headerStated || layout.Report {
		return nil
	}
	var values []string
	names := 0
	for column, heading := range layout.Header {
		if _, named := s.byKey[key(heading)]; named {
			names++
		} else if s.mapping[column] != "" && letterFor(heading) == valueCell {
			values = append(values, heading)
		}
	}
	if len(values) > names {
		return input.Refuse("the header looks like data, as it has %q: set NoHeader if it is, or else HeaderRow", input.Excerpt(values[0]))
	}
	return nil
}
