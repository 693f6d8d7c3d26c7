package csvwrite

// Unguard removes the apostrophe that AppendCell puts before a formula.
func Unguard(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && isFormula(cell[1:]) {
		return cell[1:]
	}
	return cell
}
