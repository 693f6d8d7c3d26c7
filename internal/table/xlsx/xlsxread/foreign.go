package xlsxread

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/baton/baton/internal/table/input"
)

const (
	zipSignature      = "PK\x03\x04"
	compoundSignature = "\xd0\xcf\x11\xe0" // the container of older and of encrypted Office files

	saveAs        = ": save it as .xlsx or CSV"
	encryptedKind = "encrypted: save it without a password"
)

// Sniff reports whether a file that begins with head is one for [Open], which
// either reads it or says what it is.
func Sniff(head []byte) bool {
	return bytes.HasPrefix(head, []byte(zipSignature)) || bytes.HasPrefix(head, []byte(compoundSignature))
}

func refuseKind(kind string) error { return input.Refuse("the file is %s", kind) }

// compoundKind names a compound file by the first entries of its directory. It
// returns "" for any other file.
func compoundKind(file *storedFile) string {
	// A read that fails leaves zeros, and its error in file.
	var header, entries [512]byte
	_, _ = file.ReadAt(header[:], 0)
	if !bytes.HasPrefix(header[:], []byte(compoundSignature)) {
		return ""
	}
	sectorShift, firstSector := header[30]&0xF, binary.LittleEndian.Uint32(header[48:])
	_, _ = file.ReadAt(entries[:], (int64(firstSector)+1)<<sectorShift)
	names := string(bytes.ReplaceAll(entries[:], []byte{0}, nil)) // they are ASCII in UTF-16
	if strings.Contains(names, "Encrypt") || strings.Contains(names, "DataSpaces") {
		return encryptedKind
	}
	return "an older Excel workbook (.xls), or another older Office file" + saveAs
}

// foreignKind names a zip that is no .xlsx, given its main part if it has one.
// It returns "" for what may be one.
func (a *archive) foreignKind(main string) string {
	switch {
	case strings.HasSuffix(main, ".bin"):
		return "a binary Excel workbook (.xlsb)" + saveAs
	case strings.HasPrefix(main, "word/"):
		return "a Word document, not a workbook: upload an .xlsx or CSV file"
	case strings.HasPrefix(main, "ppt/"):
		return "a PowerPoint presentation, not a workbook: upload an .xlsx or CSV file"
	case main != "":
		return ""
	case a.has("meta-inf/manifest.xml"):
		return "an OpenDocument file (.ods)" + saveAs
	case a.has("index/document.iwa") || a.has("index.zip"):
		return "a Numbers workbook" + saveAs
	}
	return "a zip archive, not a workbook: unpack it, or compress with gzip or zstd"
}
