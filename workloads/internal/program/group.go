package program

func newGroup(*Rig) Program { return nil }
