// goroutines ROUNDS: goroutines that pass values, grow their stacks, end, and spin until a signal
// preempts them. stacks.py lists their call stacks.
package main

import (
	"os"
	"runtime"
	"strconv"
)

var state int

//go:noinline
func work(turns int) {
	for i := 0; i < turns; i++ {
		state += i * i
	}
}

//go:noinline
func descend(depth int) {
	var room [256]int

	if depth > 0 {
		descend(depth - 1)
	} else {
		work(100)
	}
	state += room[state&255]
}

//go:noinline
func produce(values chan int, rounds int) {
	for i := 0; i < rounds; i++ {
		work(200)
		values <- i
	}
	close(values)
}

//go:noinline
func visit(done chan int) {
	descend(8)
	done <- 0
}

//go:noinline
func spin(done chan int) {
	work(8000000)
	done <- 0
}

//go:noinline
func consume(values chan int) {
	done := make(chan int)

	for value := range values {
		work(400)
		if value%16 == 0 {
			go visit(done)
			<-done
		}
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	values, done := make(chan int), make(chan int)

	go spin(done)
	go produce(values, rounds)
	runtime.GC()
	consume(values)
	<-done
}
