// Package lists keeps short lists free of repeats, in the order in which their items came.
package lists

import "slices"

// Add appends the items that the list does not have yet.
func Add[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
