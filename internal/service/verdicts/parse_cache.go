package verdicts

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/racedesk/racedesk/triage"
)

const parseCacheSize = 4 << 20

// parseCache remembers what the logs of large runs showed, since to read a gibibyte again takes seconds.
// It keeps them encoded and compressed, so that its size is known and each caller gets a copy of its own.
type parseCache struct {
	// minText is the size of logs that are not worth remembering, and capacity that of all entries.
	minText  int64
	capacity int

	mutex sync.Mutex
	// entries has the one that was used last at its end.
	entries []parsedRun
	size    int
}

type parsedRun struct {
	logs    []triage.RunLog
	encoded []byte
}

func textSize(logs []triage.RunLog) (size int64) {
	for _, log := range logs {
		size += log.Size
	}
	return size
}

// get returns nil for logs that it does not know.
func (c *parseCache) get(stored []triage.RunLog) []triage.Log {
	c.mutex.Lock()
	entry, found := c.take(stored)
	if found {
		c.add(entry)
	}
	c.mutex.Unlock()
	if !found {
		return nil
	}
	logs, err := decodeLogs(bytes.NewReader(entry.encoded), len(stored))
	if err != nil {
		return nil
	}
	return logs
}

func (c *parseCache) put(stored []triage.RunLog, logs []triage.Log) {
	var encoded bytes.Buffer
	if textSize(stored) <= c.minText || encodeLogs(&encoded, stored, logs) != nil || encoded.Len() > c.capacity {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.take(stored)
	c.add(parsedRun{slices.Clone(stored), bytes.Clone(encoded.Bytes())})
	for c.size > c.capacity {
		c.take(c.entries[0].logs)
	}
}

func (c *parseCache) add(entry parsedRun) {
	c.entries, c.size = append(c.entries, entry), c.size+len(entry.encoded)
}

func (c *parseCache) take(stored []triage.RunLog) (entry parsedRun, found bool) {
	at := slices.IndexFunc(c.entries, func(entry parsedRun) bool { return slices.Equal(entry.logs, stored) })
	if at < 0 {
		return entry, false
	}
	entry = c.entries[at]
	c.entries, c.size = slices.Delete(c.entries, at, at+1), c.size-len(entry.encoded)
	return entry, true
}

// encodeLogs writes each report by itself, because the encoder holds a whole value in memory.
func encodeLogs(w io.Writer, stored []triage.RunLog, logs []triage.Log) error {
	packed, err := flate.NewWriter(w, flate.BestSpeed)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(packed)
	for i, log := range logs {
		// The rest is about a log as it was received, which its stored text does not show.
		head := triage.Log{Name: log.Name, SHA256: stored[i].SHA256, Overflow: log.Overflow, Summary: log.Summary}
		err = errors.Join(err, encoder.Encode(head), encoder.Encode(len(log.Reports)))
		for _, report := range log.Reports {
			err = errors.Join(err, encoder.Encode(report))
		}
	}
	return errors.Join(err, packed.Close())
}

func decodeLogs(r io.Reader, count int) (logs []triage.Log, err error) {
	decoder := json.NewDecoder(flate.NewReader(r))
	logs = make([]triage.Log, count)
	for i := range logs {
		var reports int
		err = errors.Join(err, decoder.Decode(&logs[i]), decoder.Decode(&reports))
		logs[i].Reports = slices.Grow(logs[i].Reports, reports)[:reports]
		for j := range reports {
			err = errors.Join(err, decoder.Decode(&logs[i].Reports[j]))
		}
	}
	return logs, err
}
