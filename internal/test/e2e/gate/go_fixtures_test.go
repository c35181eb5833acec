package gate_test

import (
	"maps"
	"time"
)

const goStore = `package store

// Count is not guarded.
var Count int

func Bump() { Count++ }
`

// collide has two goroutines call Bump with nothing to order them. They share one thread, since the
// detector may miss two accesses at the same instant.
const goTestHead = `package store

import (
	"os"
	"runtime"
	"testing"
)

var _, _ = os.Getenv, testing.Short

func collide() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	done := make(chan bool)
	go func() { Bump(); done <- true }()
	Bump()
	<-done
}
`

const (
	cleanTest = "func TestClean(t *testing.T) { Bump() }\n"
	racyTest  = "func TestRacy(t *testing.T) { t.Log(\"about to collide\"); collide() }\n"
	failTest  = "func TestWrong(t *testing.T) { t.Error(\"got 1, want 2\") }\n"
	skipper   = "func TestSkipped(t *testing.T) { t.SkipNow() }\n"
	// lateRace comes after the last test, where package testing no longer looks.
	lateRace = "func TestMain(m *testing.M) { m.Run(); collide() }\n"

	racyProgram = `package main

import (
	"runtime"

	"example.com/shop/store"
)

func main() {
	runtime.GOMAXPROCS(1)
	done := make(chan bool)
	go func() { store.Bump(); done <- true }()
	store.Bump()
	<-done
}
`
	cleanProgram = "package main\n\nfunc main() { println(\"generated\") }\n"
)

// goModule is a module whose package store has the given tests, with more files as name, text pairs.
func goModule(tests string, more ...string) map[string]string {
	files := map[string]string{
		"go.mod":              "module example.com/shop\n\ngo 1.24\n",
		"store/store.go":      goStore,
		"store/store_test.go": goTestHead + tests,
	}
	maps.Copy(files, pairs(more...))
	return files
}

func pairs(list ...string) map[string]string {
	files := map[string]string{}
	for i := 0; i < len(list); i += 2 {
		files[list[i]] = list[i+1]
	}
	return files
}

func goTest(flags ...string) []string {
	return append(append([]string{"go", "test", "-race", "-vet=off"}, flags...), "./...")
}

// bumpRule has all four parts, and expires in that many days.
func bumpRule(days int) string {
	return "# owner: @acme/payments\n# reason: the count is only a statistic\n# remove-when: the counter is atomic\n" +
		"# expires: " + time.Now().AddDate(0, 0, days).Format(time.DateOnly) + "\nrace:store.Bump\n"
}
