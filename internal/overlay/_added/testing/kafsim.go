package testing

import "runtime"

// Package kafsim looks for these two methods, so it compiles with and without the overlay.

func (*T) KafsimEnterV1(seed uint64) { runtime.KafsimEnter(seed) }

func (*T) KafsimLeaveV1() (order uint64) { return runtime.KafsimLeave() }
