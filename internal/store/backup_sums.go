package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
)

// sumsInMemory is about how many distinct hashes a sumSet holds at once.
const sumsInMemory = 100_000

// sumSet removes repeats from any number of hashes, in a file.
type sumSet struct {
	file   *os.File
	buffer *bufio.Writer
	count  int
}

func newSumSet(dir string) (*sumSet, error) {
	file, err := os.CreateTemp(dir, "racedesk-hashes-")
	if err != nil {
		return nil, err
	}
	return &sumSet{file: file, buffer: bufio.NewWriter(file)}, nil
}

func (s *sumSet) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

func (s *sumSet) add(sum string) error {
	if !isLogSum(sum) {
		return fmt.Errorf("%.70q is not the hash of a log", sum)
	}
	raw, _ := hex.DecodeString(sum)
	s.count++
	_, err := s.buffer.Write(raw)
	return err
}

// each reads the file once for each share of the hashes that fits in memory.
func (s *sumSet) each(share int, visit func(sum string) error) error {
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	passes := uint32(s.count/share + 1)
	for pass := range passes {
		in, seen := bufio.NewReader(io.NewSectionReader(s.file, 0, int64(s.count)*sha256.Size)), map[[sha256.Size]byte]bool{}
		for sum := new([sha256.Size]byte); ; {
			if _, err := io.ReadFull(in, sum[:]); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			if binary.BigEndian.Uint32(sum[:])%passes != pass || seen[*sum] {
				continue
			}
			seen[*sum] = true
			if err := visit(hex.EncodeToString(sum[:])); err != nil {
				return err
			}
		}
	}
	return nil
}
