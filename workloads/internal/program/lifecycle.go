package program

func newLifecycle(*Rig) Program { return nil }
