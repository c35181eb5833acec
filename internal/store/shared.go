package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/racedesk/racedesk/triage"
)

// What many runs have in common is stored once, for as long as one of them uses it.
var (
	sharedValues = newBucket("shared")                  // shared value -> its hash, its bytes
	sharedByHash = newScatteredBucket("shared-by-hash") // hash -> shared value
	sharedUses   = newDense("shared-uses")              // shared value -> count
)

const sharedHashLength = 16

// part is a value that is ready to be shared. The zero part is the empty value, which is not stored.
type part struct{ hash, data []byte }

func newPart(data []byte) part {
	if len(data) == 0 {
		return part{}
	}
	sum := sha256.Sum256(data)
	return part{sum[:sharedHashLength], data}
}

// share counts one more use of a value, which it stores if need be.
func (tx *Tx) share(p part) (id triage.ID, err error) {
	if p.hash == nil {
		return 0, nil
	}
	if known := sharedByHash.in(tx).Get(p.hash); known != nil {
		id = lastID(known)
	} else if id, err = sharedValues.nextID(tx); err == nil {
		err = errors.Join(
			sharedValues.in(tx).Put(idKey(id), append(p.hash[:sharedHashLength:sharedHashLength], compress(p.data)...)),
			sharedByHash.in(tx).Put(p.hash, idKey(id)))
	}
	if err != nil {
		return 0, err
	}
	return id, sharedUses.put(tx, idKey(id), binary.AppendUvarint(nil, tx.uses(id)+1))
}

func (tx *Tx) uses(id triage.ID) uint64 {
	count, _ := binary.Uvarint(sharedUses.get(tx, idKey(id)))
	return count
}

// release undoes one share.
func (tx *Tx) release(id triage.ID) error {
	if id == 0 {
		return nil
	}
	if count := tx.uses(id); count > 1 {
		return sharedUses.put(tx, idKey(id), binary.AppendUvarint(nil, count-1))
	}
	hash, _, err := tx.storedPart(id)
	if err != nil {
		return err
	}
	return errors.Join(sharedByHash.in(tx).Delete(hash), sharedValues.in(tx).Delete(idKey(id)), sharedUses.remove(tx, idKey(id)))
}

func (tx *Tx) storedPart(id triage.ID) (hash, compressed []byte, err error) {
	stored := sharedValues.in(tx).Get(idKey(id))
	if len(stored) < sharedHashLength {
		return nil, nil, fmt.Errorf("shared value %s is missing", id)
	}
	return stored[:sharedHashLength], stored[sharedHashLength:], nil
}

// sharedValue lasts as long as the transaction.
func (tx *Tx) sharedValue(id triage.ID) ([]byte, error) {
	if id == 0 {
		return nil, nil
	}
	_, compressed, err := tx.storedPart(id)
	if err != nil {
		return nil, err
	}
	return expand(compressed)
}
