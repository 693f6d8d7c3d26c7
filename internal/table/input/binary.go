package input

import "bytes"

const (
	saveAsText = ", not text: export the data as CSV or JSON Lines"
	webPage    = "a web page, as some programs write for .xls: open it in a spreadsheet, and save the sheet as CSV"
)

// signatures name what people upload by mistake. Where several match, the
// first counts.
var signatures = []struct{ prefix, contains, kind string }{
	{"PK\x03\x04", "xl/", "an Excel workbook (.xlsx): save the sheet as CSV"},
	{"PK\x03\x04", "opendocument.spreadsheet", "an OpenDocument workbook (.ods): save the sheet as CSV"},
	{"PK\x03\x04", ".iwa", "a Numbers workbook: export the sheet as CSV"},
	{"PK\x03\x04", "[Content_Types].xml", "an Office document or workbook" + saveAsText},
	{"PK\x03\x04", "", "a zip archive: unpack it, or compress with gzip or zstd"},
	{"\xd0\xcf\x11\xe0", "", "an older or password-protected Excel workbook (.xls), or another Office file: save the sheet as CSV"},
	{"<?xml", "urn:schemas-microsoft-com:office:spreadsheet", "an XML spreadsheet of Excel 2003 (.xls or .xml): save the sheet as CSV"},
	{"<html", "</td>", webPage},
	{"<table", "</td>", webPage},
	{"<!DOCTYPE html", "</td>", webPage},
	{"7z\xbc\xaf", "", "a 7z archive: unpack it, or compress with gzip or zstd"},
	{"Rar!\x1a", "", "a RAR archive: unpack it, or compress with gzip or zstd"},
	{"\xfd7zXZ", "", "compressed with xz: unpack it, or compress with gzip or zstd"},
	{"BZh", "1AY&SY", "compressed with bzip2: unpack it, or compress with gzip or zstd"},
	{"\x1f\x8b", "", "compressed twice: unpack it once"},
	{"", "\x00ustar", "a tar archive: unpack it"},
	{"%PDF-", "", "a PDF document" + saveAsText},
	{"PAR1\x15", "", "a Parquet file" + saveAsText},
	{"SQLite format 3\x00", "", "an SQLite database" + saveAsText},
	{"\x89PNG", "", "a PNG image" + saveAsText},
	{"\xff\xd8\xff", "", "a JPEG image" + saveAsText},
}

func binaryKind(head []byte) string {
	for _, s := range signatures {
		if begins(head, s.prefix) && bytes.Contains(head, []byte(s.contains)) {
			return s.kind
		}
	}
	return ""
}

// isBinary lets stray control characters pass. A tenth of random bytes are such.
func isBinary(head []byte) bool {
	controls := 0
	for _, c := range head {
		if c < '\t' || c > '\r' && c < '\x1a' {
			controls++
		}
	}
	return controls > 2+len(head)/20
}
