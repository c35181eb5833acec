// Index writes one map from two goroutines, or with an argument waits for ever.
package main

import "os"

func fill(index map[int]int) {
	for i := 0; ; i++ {
		index[i%64] = i
	}
}

func main() {
	if len(os.Args) > 1 {
		<-make(chan int)
	}
	index := map[int]int{}
	go fill(index)
	fill(index)
}
