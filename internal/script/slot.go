package script

import "strconv"

const clusterSlots = 16384

// hashTag names a partition so that the partitions' slots lie evenly round a cluster. Plain numbers
// would not: the checksums of names that differ in one digit fall into four clumps.
func hashTag(prefix string, index, count int) string {
	first := prefix + ":0"
	if index == 0 {
		return first
	}
	target := slot(first) + index*clusterSlots/count
	for salt := 0; ; salt++ {
		tag := prefix + ":" + strconv.Itoa(index) + "." + strconv.Itoa(salt)
		if (slot(tag)-target)&(clusterSlots-1) < 64 {
			return tag
		}
	}
}

// slot is Redis Cluster's CRC-16 of a hash tag. go-redis keeps its own private.
func slot(tag string) int {
	var crc uint16
	for i := range len(tag) {
		crc ^= uint16(tag[i]) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return int(crc) % clusterSlots
}
