package program

import "github.com/kafsim/kafsim/disk"

// hardware is what only an application with state has a use for.
type hardware struct {
	drive     *disk.Disk // nil until it is needed
	powerCuts int
}

// disk is the machine's own.
func (a *Application) disk() *disk.Disk {
	if a.drive == nil {
		a.drive = disk.New(a.machine, "state", disk.SSD())
	}
	return a.drive
}

// CutPower kills every instance, and loses some of what they had not synced.
func (a *Application) CutPower() (restore func()) {
	release := a.holdDown()
	a.powerCuts++
	a.machine.PowerOff()
	return func() {
		if a.powerCuts--; a.powerCuts == 0 {
			a.machine.PowerOn()
		}
		release()
	}
}

// ReplaceDisk kills every instance, and leaves the next one no state.
func (a *Application) ReplaceDisk() (restart func()) {
	restart = a.CutPower()
	a.disk().Replace()
	return restart
}
