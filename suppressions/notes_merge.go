package suppressions

import "slices"

// mergeLines is a three-way merge that has no conflicts: it makes in stored the changes that turned base into typed.
// Lines that two people added stay two lines, even if they read the same.
func mergeLines(base, typed, stored []string) (merged []string) {
	inStored, inBase := matchLines(base, stored), matchLines(typed, base)
	// A line that was moved up the page is deleted and added.
	kept, last := make([]bool, len(base)), -1
	for i, line := range inBase {
		if line > last {
			kept[line], last = true, line
		} else {
			inBase[i] = -1
		}
	}
	// New lines go before the stored line at: in place of the line that they replace, or else after the one they follow.
	added, at, next := map[int][]string{}, 0, 0
	if len(base) == 0 {
		at = len(stored)
	}
	for i, line := range inBase {
		if line >= 0 {
			if next = line + 1; inStored[line] >= 0 {
				at = inStored[line] + 1
			}
			continue
		}
		if next < len(base) && !kept[next] && inStored[next] >= 0 {
			at = inStored[next]
		}
		added[at] = append(added[at], typed[i])
	}
	deleted := map[int]bool{}
	for line, place := range inStored {
		deleted[place] = !kept[line]
	}
	for place, text := range stored {
		if merged = append(merged, added[place]...); !deleted[place] {
			merged = append(merged, text)
		}
	}
	return append(merged, added[len(stored)]...)
}

// matchLines gives the place in b of each line of a, or -1. As in Heckel's diff, lines that stand once on each side
// are matched first, and a repeated line goes by its neighbours.
func matchLines(a, b []string) []int {
	match, taken := slices.Repeat([]int{-1}, len(a)), make([]bool, len(b))
	pair := func(i, j int) {
		if match[i] < 0 && j >= 0 && j < len(b) && !taken[j] && a[i] == b[j] {
			match[i], taken[j] = j, true
		}
	}
	counts, places := map[string]int{}, map[string][]int{}
	for _, text := range a {
		counts[text]++
	}
	for j, text := range b {
		places[text] = append(places[text], j)
	}
	for i, text := range a {
		if counts[text] == 1 && len(places[text]) == 1 {
			pair(i, places[text][0])
		}
	}
	for i := 1; i < len(a); i++ {
		if match[i-1] >= 0 {
			pair(i, match[i-1]+1)
		}
	}
	for i := len(a) - 2; i >= 0; i-- {
		pair(i, match[i+1]-1)
	}
	// Of lines that nothing tells apart, the last is the likeliest to be the one that is being typed.
	for i, text := range slices.Backward(a) {
		for left := places[text]; match[i] < 0 && len(left) > 0; places[text] = left {
			pair(i, left[len(left)-1])
			left = left[:len(left)-1]
		}
	}
	return match
}
