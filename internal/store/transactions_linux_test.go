package store

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// failing runs work on a thread of its own, on which the kernel fails one system call.
func failing(t *testing.T, call uint32, errno syscall.Errno, work func() error) error {
	t.Helper()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if call == unix.SYS_MMAP {
		// Only a shared map fails, since the Go runtime needs its private ones. The flags are the fourth argument.
		filter[1].Jf = 3
		filter = append(filter[:2:2], unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 40},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.MAP_SHARED, Jf: 1}, filter[2], filter[3])
	}
	var setupErr, err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread is never unlocked, so it ends with this goroutine and takes the filter with it.
		runtime.LockOSThread()
		if setupErr = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); setupErr != nil {
			return
		}
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if _, _, failure := syscall.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); failure != 0 {
			setupErr = failure
			return
		}
		err = work()
	}()
	if <-done; setupErr != nil {
		t.Skipf("this kernel filters no system calls: %v", setupErr)
	}
	return err
}

func wantRuns(t *testing.T, s *Store, want int) {
	t.Helper()
	if report := wantProblems(t, s); report.Runs != want {
		t.Errorf("%d runs are stored, want %d", report.Runs, want)
	}
}

func TestEachFailedSystemCallIsNamedAndRecoveredFrom(t *testing.T) {
	testenv.SkipIfShort(t, "starts over for each point of failure")
	// A small map has to grow at once, and the file with it.
	defer func(size int) { initialMapSize = size }(initialMapSize)
	initialMapSize = 0
	for name, test := range map[string]struct {
		call  uint32
		errno syscall.Errno
	}{
		"writing the log":   {unix.SYS_WRITE, syscall.ENOSPC},
		"syncing the log":   {unix.SYS_FSYNC, syscall.EIO},
		"growing the file":  {unix.SYS_FTRUNCATE, syscall.EDQUOT},
		"growing the map":   {unix.SYS_MMAP, syscall.ENOMEM},
		"writing the pages": {unix.SYS_PWRITE64, syscall.ENOSPC},
		"syncing the pages": {unix.SYS_FDATASYNC, syscall.EIO},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir())
			mustStoreRuns(t, s, "before", 1)
			write := func() error {
				_, err := storeRuns(s, "during", 0)
				if err != nil {
					return err
				}
				return s.Update(func(tx *Tx) error { return meta.in(tx).Put(key("large"), make([]byte, 1<<20)) })
			}
			err := failing(t, test.call, test.errno, write)
			if _, named := errors.AsType[*fs.PathError](err); !named || !errors.Is(err, test.errno) {
				t.Fatalf("error %v, want %v", err, test.errno)
			}
			check(t, s.View(func(tx *Tx) error {
				if meta.in(tx).Get(key("large")) != nil {
					t.Error("the write that failed shows")
				}
				return nil
			}))
			check(t, write())
			mustStoreRuns(t, s, "after", 1)
			wantRuns(t, s, 2)
		})
	}
}

// No filter can fail only the second sync of a commit, so this one succeeds and is then said to have failed.
func TestACommitWhoseHeaderCouldNotBeSyncedIsTakenBack(t *testing.T) {
	s := open(t, t.TempDir())
	mustStoreRuns(t, s, "kept", 2)
	mustStoreRuns(t, s, "refused", 30)
	id, err := Read(s, func(tx *Tx) (int, error) { return tx.bolt.ID(), nil })
	check(t, err)
	err = failing(t, unix.SYS_FSYNC, syscall.EIO, func() error {
		s.afterFailedCommit(id)
		return s.Update(func(*Tx) error { return nil })
	})
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("a write before the header is on disk again: %v", err)
	}
	wantRuns(t, s, 2)
	mustStoreRuns(t, s, "later", 3)
	check(t, s.Close())
	wantRuns(t, open(t, s.dir), 5)
}

func TestNoWriteGoesToADatabaseThatWasRemoved(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, os.RemoveAll(s.scratchDir()))
	mustStoreRuns(t, s, "before", 1)
	check(t, os.Remove(s.path))
	if _, err := storeRuns(s, "after", 1); Damaged(err) != "the database" {
		t.Errorf("error %v", err)
	}
}

func TestAPanicOfTheCallerIsNotTakenForDamage(t *testing.T) {
	s := open(t, t.TempDir())
	defer func() {
		if cause := recover(); cause != "mistake" {
			t.Errorf("recovered %v", cause)
		}
		mustStoreRuns(t, s, "after", 1)
	}()
	t.Error(s.Update(func(*Tx) error { panic("mistake") }))
}
