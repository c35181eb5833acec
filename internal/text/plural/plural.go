// Package plural words counts of things whose plural ends in "s".
package plural

import "strconv"

// Noun returns the form of a noun that goes with the number n.
func Noun(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Count returns a number with its noun, as in "1 run" and "3 runs".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Noun(n, noun) }
