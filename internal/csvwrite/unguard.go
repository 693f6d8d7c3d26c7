package csvwrite

// Unguard removes the apostrophe that appendCell puts before a formula.
func Unguard(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && isFormula(cell[1:]) {
		return cell[1:]
	}
	return cell
}
