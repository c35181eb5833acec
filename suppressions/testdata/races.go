// One defect for each argument, with the names that are hardest to write a rule for.
package main

import (
	"os"
	"runtime"
	"sync"
)

type Box[T any] struct{ item T }

//go:noinline
func (b *Box[T]) Set(item T) { b.item = item }

type Index struct{ entries map[string]int }

//go:noinline
func (i *Index) Put(key string) { i.entries[key] = 1 }

// collide puts the two calls in order by a flag that the detector does not see.
func collide(first, second func()) {
	var group sync.WaitGroup
	turn := new(bool)
	group.Go(func() { first(); pass(turn) })
	group.Go(func() { await(turn); second() })
	group.Wait()
}

//go:norace
//go:noinline
func pass(turn *bool) { *turn = true }

//go:norace
//go:noinline
func passed(turn *bool) bool { return *turn }

func await(turn *bool) {
	for !passed(turn) {
		runtime.Gosched()
	}
}

func count() {
	total := 0
	collide(func() { total++ }, func() { total++ })
}

func main() {
	switch os.Args[1] {
	case "generic":
		box := new(Box[struct{ Tags []string }])
		set := func() { box.Set(struct{ Tags []string }{}) }
		collide(set, set)
	case "map":
		index := &Index{map[string]int{}}
		collide(func() { index.Put("a") }, func() { index.Put("a") })
	case "closure":
		count()
	}
}
