package program

func newTransactional(*Rig) Program { return nil }
