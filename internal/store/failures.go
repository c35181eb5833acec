package store

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
)

// damageError says that stored data is not what was written.
type damageError struct {
	what  string
	cause error
}

func damaged(format string, args ...any) error {
	return &damageError{"the database", fmt.Errorf(format, args...)}
}

func (e *damageError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.what, e.cause) }

// Damaged names what an error found damaged, such as "the database", and is empty for any other error.
func Damaged(err error) string {
	if damage, ok := errors.AsType[*damageError](err); ok {
		return damage.what
	}
	return ""
}

// catchDamage is deferred as catchDamage(&err)(). bbolt panics on a damaged page, and faults on one that
// lies past the end of a cut file. A panic of the caller's own goes on.
func catchDamage(err *error) func() {
	before := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(before)
		cause := recover()
		if cause == nil {
			return
		}
		if failure, ok := cause.(error); ok && Damaged(failure) != "" {
			*err = failure
		} else if _, fault := cause.(interface{ Addr() uintptr }); fault {
			*err = damaged("a page is cut off or cannot be read")
		} else if panickedInStorage() {
			*err = damaged("a page or a value is malformed (%.200s)", fmt.Sprint(cause))
		} else {
			panic(cause)
		}
	}
}

// panickedInStorage reports whether the panic under way began in bbolt, or in the decoding of what bbolt gave.
func panickedInStorage() bool {
	var calls [32]uintptr
	frames := runtime.CallersFrames(calls[:runtime.Callers(3, calls[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "go.etcd.io/bbolt") {
			return true
		}
		if strings.Contains(frame.Function, "racedesk/") {
			return strings.Contains(frame.Function, "/internal/store.") && !strings.HasSuffix(frame.File, "_test.go")
		}
	}
	return false
}

// withoutPath leaves out the name of the file that an error is about.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// commitError makes every failure of the system into a PathError. bbolt passes some on as bare numbers, and some as text.
func commitError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: errno}
	}
	for errno := range syscall.Errno(256) {
		if strings.HasSuffix(err.Error(), ": "+errno.Error()) {
			return &fs.PathError{Op: "grow", Path: path, Err: errno}
		}
	}
	return fmt.Errorf("cannot write the database: %w", err)
}
