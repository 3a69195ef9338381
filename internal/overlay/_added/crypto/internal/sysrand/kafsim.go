package sysrand

import "runtime"

func kafsimRead(data []byte) bool { return runtime.KafsimRead(data) }
