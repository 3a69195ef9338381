package runtime

import (
	"internal/abi"
	"internal/runtime/maps"
	"unsafe"
)

// solo is the state of a process that exists to run one seed. What the program
// sets up before the bubble must be the same each time too, and so must the
// order of a map whose keys hold pointers, although addresses are not.
var solo struct {
	on     bool
	random uint64 // outside the bubble

	lock    mutex
	numbers map[uintptr]uint64 // by address
	kept    []unsafe.Pointer   // so that no address gets a second owner
	// Goroutines outside the bubble run at any time, so they count for themselves.
	inside, outside uint64
}

func init() {
	if gogetenv("KAFSIM_JOB") != "" {
		solo.on, solo.numbers, solo.outside = true, make(map[uintptr]uint64, 64), 1<<63
		maps.KafsimHashPointers = soloHash
	}
}

// soloHash hashes a key by the order in which its pointers were first seen.
func soloHash(t *abi.Type, key unsafe.Pointer, seed uintptr) uintptr {
	if !t.Pointers() {
		return typehash(t, key, seed)
	}
	switch t.Kind() {
	case abi.Pointer, abi.Chan, abi.UnsafePointer:
		number := soloNumber(*(*unsafe.Pointer)(key))
		return memhash64(noescape(unsafe.Pointer(&number)), seed)
	case abi.Interface:
		return soloHashInterface(t, key, seed)
	case abi.Array:
		array := t.ArrayType()
		for i := range array.Len {
			seed = soloHash(array.Elem, add(key, i*array.Elem.Size_), seed)
		}
		return seed
	case abi.Struct:
		for _, field := range t.StructType().Fields {
			if !field.Name.IsBlank() {
				seed = soloHash(field.Typ, add(key, field.Offset), seed)
			}
		}
		return seed
	}
	return typehash(t, key, seed)
}

func soloHashInterface(t *abi.Type, key unsafe.Pointer, seed uintptr) uintptr {
	value := (*eface)(key)
	dynamic := value._type
	if dynamic != nil && t.NumMethod() > 0 {
		dynamic = (*iface)(key).tab.Type
	}
	switch {
	case dynamic == nil || dynamic.Equal == nil: // Go's own hash panics at the second
		return typehash(t, key, seed)
	case dynamic.IsDirectIface():
		return soloHash(dynamic, noescape(unsafe.Pointer(&value.data)), seed)
	}
	return soloHash(dynamic, value.data, seed)
}

func soloNumber(pointer unsafe.Pointer) uint64 {
	gp, address := getg(), uintptr(pointer)
	if pointer == nil || gp.stack.lo <= address && address < gp.stack.hi { // no map holds a pointer into a stack
		return 0
	}
	lock(&solo.lock)
	number := solo.numbers[address]
	if number == 0 {
		counter := &solo.outside
		if batonOwns(gp) {
			counter = &solo.inside
		}
		*counter++
		number = *counter
		solo.numbers[address], solo.kept = number, append(solo.kept, pointer)
	}
	unlock(&solo.lock)
	return number
}
