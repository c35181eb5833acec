package races

import (
	"bytes"
	"container/list"
	"encoding/json"
	"fmt"
	"math/rand"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/races/store"
)

type Point struct{ x, y int }

type Base struct{ id int }

type Thing struct {
	Base
	Name   string
	a, b   int
	at     Point
	stats  struct{ hits int }
	prices map[string]int
	nested map[string]map[string]int
	queue  []int
	ring   [4]int
	count  *int
	buf    bytes.Buffer
	rng    *rand.Rand
	order  *list.List
	total  int64
}

func (t *Thing) A() int { return t.a }

func (t *Thing) sum() int { return t.b + t.A() }

func (p Point) X() int { return p.x }

func (t *Thing) add() { atomic.AddInt64(&t.total, 1) }

var level int

// level; none | none; missing-lock
func TestGlobal(t *testing.T) {
	both(func() { level++ }, func() { keep(level) })
}

// total; none | none; captured-variable
func TestCaptured(t *testing.T) {
	total, step := 0, 2
	both(func() { total += step }, func() { keep(step + total) })
}

// err; none | none; captured-variable
func TestNamedResult(t *testing.T) {
	done := make(chan bool)
	run := func() (err error) {
		go func() {
			keep(err)
			close(done)
		}()
		return fmt.Errorf("late")
	}
	keep(run())
	<-done
}

// Thing.b; none | none; missing-lock
func TestSeveralOnOneLine(t *testing.T) {
	x := &Thing{}
	both(func() { x.b = x.a + 1 }, func() { keep(x.a + x.b + x.id) })
}

// ?; none | none
func TestTwoThatFit(t *testing.T) {
	x := &Thing{}
	both(func() { x.a, x.b = 1, 2 }, func() { keep(x.a + x.b) })
}

// Thing.a; none | none; missing-lock
func TestManyLines(t *testing.T) {
	x := &Thing{}
	both(func() {
		x.
			a =
			1
	}, func() {
		keep(Point{
			x: x.b,
			y: x.a,
		})
	})
}

// Thing.a; none | none; missing-lock
func TestInlinedGetter(t *testing.T) {
	x := &Thing{}
	both(func() { x.a = 1 }, func() {
		keep(x.sum())
		keep(x.A())
	})
}

// Shelf.level; none | s.mu; missing-lock; 1 of 2 hold s.mu
func TestGetterOfAnotherPackage(t *testing.T) {
	s := &store.Shelf{}
	both(s.Raise, func() { keep(s.Level()) })
}

// Base.id; none | none; missing-lock
func TestPromotedField(t *testing.T) {
	x := &Thing{}
	both(func() { x.id = 1 }, func() { keep(x.Base.id) })
}

// Thing.stats.hits; none | none; missing-lock
func TestStructWithNoName(t *testing.T) {
	x := &Thing{}
	both(func() { x.stats.hits++ }, func() { keep(x.stats.hits) })
}

// Thing.at; none | none; missing-lock
func TestStructReplaced(t *testing.T) {
	x := &Thing{}
	both(func() { x.at = Point{1, 2} }, func() { keep(x.at.x + x.at.y) })
}

// Point.y; none | none; missing-lock
func TestStructCopied(t *testing.T) {
	p := &Point{}
	both(func() { p.y = 1 }, func() { keep(*p) })
}

// Point.y; none | none; missing-lock
func TestValueReceiver(t *testing.T) {
	p := &Point{}
	var shape interface{ X() int } = p
	both(func() { p.y = 1 }, func() { keep(shape.X()) })
}

// map Thing.prices; none | none; missing-lock
func TestMap(t *testing.T) {
	x := &Thing{prices: map[string]int{"tea": 1}}
	both(func() { x.prices[x.Name] = x.a }, func() {
		for name := range x.prices {
			keep(name)
		}
		keep(len(x.prices) + x.prices[x.Name])
	})
}

// map Thing.nested; none | none; missing-lock
func TestNestedMap(t *testing.T) {
	x := &Thing{nested: map[string]map[string]int{"a": {"b": 1}}}
	both(func() { delete(x.nested["a"], "b") }, func() {
		for _, inner := range x.nested {
			keep(inner["b"])
		}
	})
}

func fill(m map[int]int) { m[1] = 1 }

// map seen; none | none; captured-variable
func TestMapAsArgument(t *testing.T) {
	seen := map[int]int{}
	both(func() { fill(seen) }, func() { fill(seen) })
}

// slice Thing.queue; none | none; missing-lock
func TestAppend(t *testing.T) {
	x := &Thing{queue: make([]int, 1)}
	both(func() { x.queue[0] = x.a }, func() { x.queue = append(x.queue, x.b) })
}

// slice Thing.queue; none | none; missing-lock
func TestSorted(t *testing.T) {
	x := &Thing{queue: []int{3, 2, 1}}
	both(func() { slices.Sort(x.queue) }, func() { keep(x.queue[x.a]) })
}

// Thing.ring; none | none; missing-lock
func TestArray(t *testing.T) {
	x := &Thing{}
	both(func() { x.ring[x.a] = 1 }, func() { keep(x.ring[x.b]) })
}

// pointer Thing.count; none | none; missing-lock
func TestPointer(t *testing.T) {
	x := &Thing{count: new(int)}
	both(func() { *x.count++ }, func() { keep(*x.count) })
}

// pointer slots; none | none; missing-lock
func TestPointerToArray(t *testing.T) {
	slots := new([4]int)
	both(func() { slots[1] = 1 }, func() { keep(slots[1]) })
}

func drop(p **int) { *p = nil }

// Thing.count; none | none; missing-lock
func TestAddressOfPointer(t *testing.T) {
	x := &Thing{count: new(int)}
	both(func() { drop(&x.count) }, func() { keep(x.count) })
}

func bump(n *int) { *n++ }

// Thing.b; none | none; missing-lock
func TestAddressOfField(t *testing.T) {
	x := &Thing{}
	both(func() { bump(&x.b) }, func() { keep(x.b) })
}

// Thing.buf; none | none; missing-lock
func TestInsideBuffer(t *testing.T) {
	x := &Thing{}
	both(func() { fmt.Fprintf(&x.buf, "%d", x.a) }, func() { keep(x.buf.String()) })
}

// Thing.rng; none | none; missing-lock
func TestInsideRand(t *testing.T) {
	x := &Thing{rng: rand.New(rand.NewSource(1))}
	both(func() { keep(x.rng.Intn(x.a + 5)) }, func() { keep(x.rng.Int63()) })
}

// Thing.order; none | none; missing-lock
func TestLibraryGetter(t *testing.T) {
	x := &Thing{order: list.New()}
	both(func() { x.order.PushBack(1) }, func() { keep(x.order.Len()) })
}

// Thing.order; none | none; missing-lock
func TestElementOfAList(t *testing.T) {
	x := &Thing{order: list.New()}
	elements := []*list.Element{x.order.PushBack(1), x.order.PushBack(2)}
	both(func() { x.order.MoveToFront(elements[1]) }, func() { x.order.MoveToFront(elements[0]) })
}

// Thing.Name; none | none; missing-lock
func TestReflection(t *testing.T) {
	x := &Thing{}
	both(func() { x.Name = "tea" }, func() {
		text, _ := json.Marshal(x)
		keep(text)
	})
}

// Thing.total; ? | none
func TestAtomicOnOneSide(t *testing.T) {
	x := &Thing{}
	both(func() { x.add() }, func() { keep(x.total + int64(x.a)) })
}

type Box[T any] struct{ value T }

func (b *Box[T]) Set(value T) { b.value = value }

// Box.value; none | none; missing-lock
func TestGeneric(t *testing.T) {
	b := &Box[struct{ n int }]{}
	both(func() { b.Set(struct{ n int }{1}) }, func() { keep(b.value) })
}

// Thing.order; none | none; missing-lock
func TestLibraryGetterBesideAField(t *testing.T) {
	x := &Thing{order: list.New()}
	both(func() { x.order.PushBack(1) }, func() {
		n := x.a + x.order.Len()
		keep(n)
	})
}

// Thing.Name; none | none; missing-lock
func TestWrittenByReflection(t *testing.T) {
	x := &Thing{}
	both(func() { keep(json.Unmarshal([]byte(`{"Name": "tea"}`), x)) }, func() { keep(x.Name) })
}

// Point.x; none | none; missing-lock
func TestPointerIntoStruct(t *testing.T) {
	at := Point{}
	both(func() { bump(&at.x) }, func() { at = Point{1, 2} })
}
