// Package workbooks tests Baton's workbooks against other programs: LibreOffice and excelize.
package workbooks
