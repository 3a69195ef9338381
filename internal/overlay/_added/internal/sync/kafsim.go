package sync

import (
	"internal/abi"
	"internal/runtime/maps"
	"unsafe"
)

// kafsimHasher has a sync.Map hash its keys as a map does.
func kafsimHasher(typ *abi.MapType) hashFunc {
	return func(key unsafe.Pointer, seed uintptr) uintptr { return maps.KafsimHash(typ, key, seed) }
}
