package xlsxread

import "strings"

const pageSize = 64 << 10

// sharedStrings is the workbook's table of text. The strings lie end to end in
// pages, so each costs four bytes beyond its text, and growing copies no text.
type sharedStrings struct {
	pages []string
	ends  []uint32
}

func (t *sharedStrings) read(a *archive, part string, limits Limits) error {
	const shortest = len("<si><t></t></si>")
	limit := sizeLimit{limits.SharedStrings, "split it, save it as CSV, or raise MaxSharedStrings"}
	var page []byte
	err := a.scan(part, limit, func(s *scanner) {
		if !s.is("si") {
			s.skip()
			return
		}
		// A string over the limit for a row is cut, but stays over it, so any row that uses it is
		// refused.
		page = s.appendRichText(page, len(page)+limits.Row)
		t.ends = append(t.ends, uint32(len(t.pages)*pageSize+len(page)))
		if int64(len(t.ends)) > limit.bytes/int64(shortest) {
			s.fail(limit.refuse(part))
		}
		full := 0
		for ; len(page)-full >= pageSize; full += pageSize {
			t.pages = append(t.pages, string(page[full:full+pageSize]))
		}
		if full > 0 {
			page = append(page[:0], page[full:]...)
		}
	})
	t.pages = append(t.pages, string(page))
	return err
}

func (t *sharedStrings) at(index int) string {
	from, to := 0, int(t.ends[index])
	if index > 0 {
		from = int(t.ends[index-1])
	}
	first, last := from/pageSize, to/pageSize
	if first == last {
		return t.pages[first][from%pageSize : to%pageSize]
	}
	return t.pages[first][from%pageSize:] + strings.Join(t.pages[first+1:last], "") + t.pages[last][:to%pageSize]
}
