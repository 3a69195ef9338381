// Package fit solves small least-squares problems whose function is slow and a little noisy.
package fit

import (
	"math"
	"slices"
)

const (
	// probe is the step of a finite difference. It is wide, so that noise does not pass for a slope.
	probe = 0.4
	// stepMax bounds the change of a parameter in one round.
	stepMax = 1.2
	// pull is the weight with which each parameter is drawn to where it began, so that one
	// which the residuals say nothing of stays there.
	pull = 0.1
	// tries is how many ever shorter steps a round attempts.
	tries = 3
)

// Residuals are how far a model with these parameters is from each observation.
type Residuals func(parameters []float64) ([]float64, error)

// CallsMax is the most calls that Minimize makes.
func CallsMax(parameters, rounds int) int { return 1 + rounds*(parameters+tries) }

// Minimize does up to so many rounds of Gauss-Newton from start, and returns the best parameters that it stepped to.
func Minimize(f Residuals, start []float64, rounds int) ([]float64, error) {
	penalized := func(at []float64) ([]float64, error) {
		residuals, err := f(at)
		for i := range at {
			residuals = append(residuals, pull*(at[i]-start[i]))
		}
		return residuals, err
	}
	best := start
	residuals, err := penalized(best)
	if err != nil {
		return nil, err
	}
	for improved := true; improved && rounds > 0; rounds-- {
		slopes, err := differentiate(penalized, best, residuals)
		if err != nil {
			return nil, err
		}
		step := solve(slopes, residuals)
		improved = false
		for try := 0; try < tries && !improved; try++ {
			next := moved(best, step, math.Pow(0.5, float64(try)))
			reached, err := penalized(next)
			if err != nil {
				return nil, err
			}
			if improved = dot(reached, reached) < dot(residuals, residuals); improved {
				best, residuals = next, reached
			}
		}
	}
	return best, nil
}

// differentiate returns, for each parameter, the slope of each residual.
func differentiate(f Residuals, at, residuals []float64) ([][]float64, error) {
	slopes := make([][]float64, len(at))
	for i := range at {
		probed := slices.Clone(at)
		probed[i] += probe
		reached, err := f(probed)
		if err != nil {
			return nil, err
		}
		slopes[i] = moved(make([]float64, len(reached)), moved(reached, residuals, -1), 1/probe)
	}
	return slopes, nil
}

// solve finds the bounded step that best cancels the residuals, one parameter at a time until that settles.
func solve(slopes [][]float64, residuals []float64) []float64 {
	const sweeps = 1000
	step := make([]float64, len(slopes))
	for range sweeps {
		for i, slope := range slopes {
			next := max(-stepMax, min(stepMax, step[i]-dot(slope, residuals)/dot(slope, slope)))
			residuals, step[i] = moved(residuals, slope, next-step[i]), next
		}
	}
	return step
}

func moved(from, direction []float64, times float64) []float64 {
	to := make([]float64, len(from))
	for i := range to {
		to[i] = from[i] + times*direction[i]
	}
	return to
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
