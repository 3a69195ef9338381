package sync

import "runtime"

func kafsimMaybeYield() { runtime.KafsimMaybeYield() }
