package maps

import (
	"internal/abi"
	"unsafe"
)

// KafsimHashPointers, once the runtime has set it, hashes the keys that may hold an address.
var KafsimHashPointers func(t *abi.Type, key unsafe.Pointer, seed uintptr) uintptr

// KafsimHash stands in for each call of a map's own hash function.
func KafsimHash(typ *abi.MapType, key unsafe.Pointer, seed uintptr) uintptr {
	if KafsimHashPointers != nil && typ.Key.Pointers() && typ.Key.Kind() != abi.String {
		return KafsimHashPointers(typ.Key, key, seed)
	}
	return typ.Hasher(key, seed)
}
