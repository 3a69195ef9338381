// Package rules has only tests. They hold the module to its layers, and the code
// of a run to what keeps the run a pure function of its seed.
package rules
