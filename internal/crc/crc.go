// Package crc finds the CRC-32C of joined data without reading it.
package crc

import "hash/crc32"

// Join returns the CRC-32C of two pieces of data in a row, given that of each and the size of the second.
func Join(first, second uint32, size int64) uint32 {
	// The share of the first is its CRC times x^(8·size). The top bit is the coefficient of x^0.
	for power := uint32(1) << (31 - 8); size > 0; size >>= 1 {
		if size&1 != 0 {
			first = multiply(first, power)
		}
		power = multiply(power, power)
	}
	return first ^ second
}

// multiply returns a·b modulo the Castagnoli polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
