package store

import (
	"errors"

	"github.com/racedesk/racedesk/triage"
)

// packed holds a value for each run, as a packer writes it: a count of shared values, their IDs, and the data.
//
// A new field needs no work where the layout has a template or a rest, which are JSON. To pack one, add
// it at the very end of the layout, and read it only if the packer has data left: older values end before it.
type packed[T any] struct {
	dense
	layout func(*packer, *T)
}

// packedBuckets are all that refer to shared values.
var packedBuckets []dense

func newPacked[T any](name string, layout func(*packer, *T)) packed[T] {
	d := newDense(name)
	packedBuckets = append(packedBuckets, d)
	return packed[T]{d, layout}
}

// readerOf starts to read a stored value.
func readerOf(tx *Tx, stored []byte) *packer {
	head := packer{reading: true, data: stored}
	var shared []triage.ID
	packList(&head, &shared, func(id *triage.ID) { packNumber(&head, id) })
	return &packer{tx: tx, reading: true, shared: shared, data: head.data, err: head.err}
}

// save replaces a run's value. load must be given the same known texts.
func (t packed[T]) save(tx *Tx, run triage.ID, value T, known ...string) error {
	body := packer{tx: tx, known: known}
	t.layout(&body, &value)
	return errors.Join(body.err, t.releaseShared(tx, run), t.put(tx, idKey(run), body.stored()))
}

// stored is what readerOf takes.
func (p *packer) stored() []byte {
	var head packer
	packList(&head, &p.shared, func(id *triage.ID) { packNumber(&head, id) })
	return append(head.data, p.data...)
}

func (t packed[T]) load(tx *Tx, run triage.ID, known ...string) (value T, found bool, err error) {
	stored := t.get(tx, idKey(run))
	if stored == nil {
		return value, false, nil
	}
	p := readerOf(tx, stored)
	p.known = known
	if t.layout(p, &value); p.err != nil {
		return *new(T), false, damaged("the value of run %s in %s is malformed: %w", run, t.blocks, p.err)
	}
	return value, true, nil
}

// drop removes a run's value from one of packedBuckets.
func (d dense) drop(tx *Tx, run triage.ID) error {
	return errors.Join(d.releaseShared(tx, run), d.remove(tx, idKey(run)))
}

func (d dense) releaseShared(tx *Tx, run triage.ID) (err error) {
	if stored := d.get(tx, idKey(run)); stored != nil {
		for _, id := range readerOf(tx, stored).shared {
			err = errors.Join(err, tx.release(id))
		}
	}
	return err
}
