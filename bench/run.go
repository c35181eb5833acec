package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// cache is the changed code. The tests do nothing but call it, which is the worst case for the change map.
const (
	cache = `package shop

import "sync"

type Cache struct {
	mu    sync.Mutex
	items map[int]int
}

func (c *Cache) Add(key int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.items == nil {
		c.items = map[int]int{}
	}
	if len(c.items) > 1000 {
		clear(c.items)
	}
	c.items[key]++
	return c.items[key]
}
`
	cacheTests = `package shop

import "testing"

func TestAdd(t *testing.T) {
	var c Cache
	for i := range 2000 {
		t.Run("case", func(t *testing.T) {
			for key := range 5000 {
				c.Add(key)
			}
			t.Log("case", i)
		})
	}
}
`
	skippedTests = `package shop

import "testing"

func TestOne(t *testing.T) {}

func TestSkipped(t *testing.T) {
	for range %d {
		t.Run("case", func(t *testing.T) { t.Skip("later") })
	}
}
`
)

// benchRun measures what racedesk run adds to a job, and how that grows.
func benchRun(l *lab) error {
	m, err := l.newModule("overhead", "shop.go", "package shop\n", "shop_test.go", cacheTests)
	if err = errors.Join(err, m.write("shop.go", cache, "plan.json", `{"format": 1, "program": "example.com/shop", "tests": ["TestNone"], "pauses": []}`)); err != nil {
		return err
	}
	times, err := medians(m.job(0, goTest()...), m.job(0, l.wrapped(goTest())...), m.job(0, l.wrapped(goTest(), "--base", "HEAD")...),
		// This plan's test does not exist, so all but an instant is the command's own run.
		m.job(3, l.wrapped(goTest(), "--plan", "plan.json")...))
	if err != nil {
		return err
	}
	figure{"run, against the bare job", ratio(times[1], times[0]), "x", compared(times[1], times[0])}.atMost(1.15)
	figure{"run --base, against the bare job", ratio(times[2], times[0]), "x", compared(times[2], times[0])}.atMost(1.15)
	figure{"a build with hooks for pauses, against the bare job", ratio(times[3], times[0]), "x", compared(times[3], times[0])}.atMost(1.2)
	return errors.Join(l.warmJob(), growth("1,000 changed files against 100", 100, l.changedFiles), growth("50,000 skipped subtests against 5,000", 5000, l.skippedSubtests))
}

// warmJob has nothing to run: Go's cache, or racedesk's, holds every package.
func (l *lab) warmJob() error {
	const packages = 10
	m, err := l.newModule("warm")
	for i := range packages {
		dir := fmt.Sprint("p", i)
		err = errors.Join(err, os.Mkdir(filepath.Join(m.dir, dir), 0o700), m.write(dir+"/shop.go", cache, dir+"/shop_test.go", fmt.Sprintf(skippedTests, 0)))
	}
	command := []string{"go", "test", "-race", "./..."}
	sides := []side{m.job(0, command...), m.job(0, l.wrapped(command, "--reuse")...)}
	for _, warmUp := range sides {
		_, cold := warmUp()
		err = errors.Join(err, cold)
	}
	if err != nil {
		return err
	}
	times, err := medians(sides...)
	if err == nil {
		figure{"run --reuse with 10 packages unchanged, against the bare cached job", ratio(times[1], times[0]), "x", compared(times[1], times[0])}.atMost(2)
	}
	return err
}

func growth(what string, size int, job func(size int) (side, error)) error {
	small, err := job(size)
	if err != nil {
		return err
	}
	large, err := job(10 * size)
	if err != nil {
		return err
	}
	times, err := medians(small, large)
	if err == nil {
		figure{what, ratio(times[1], times[0]), "x", compared(times[1], times[0])}.atMost(15)
	}
	return err
}

// changedFiles is a job in which no test reaches the change, so that each file is searched for concurrent code.
func (l *lab) changedFiles(count int) (side, error) {
	files := func(result int) (list []string) {
		for i := range count {
			const text = "package shop\n\nimport \"sync\"\n\nvar mu%d sync.Mutex\n\nfunc F%[1]d() int {\n\tmu%[1]d.Lock()\n\tdefer mu%[1]d.Unlock()\n\treturn %d\n}\n"
			list = append(list, fmt.Sprintf("f%d.go", i), fmt.Sprintf(text, i, result))
		}
		return list
	}
	m, err := l.newModule(fmt.Sprint("changed", count), append(files(1), "shop_test.go", fmt.Sprintf(skippedTests, 0))...)
	return m.job(3, l.wrapped(goTest(), "--base", "HEAD")...), errors.Join(err, m.write(files(2)...))
}

func (l *lab) skippedSubtests(count int) (side, error) {
	m, err := l.newModule(fmt.Sprint("skipped", count), "shop_test.go", fmt.Sprintf(skippedTests, count))
	return m.job(0, l.wrapped(goTest())...), err
}
