package views

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// restatesKind reports whether the detector's headline adds nothing to the name of the kind.
func restatesKind(conflict parsers.Conflict) bool {
	return strings.EqualFold(conflict.Message, triage.KindName(conflict.Kind))
}

// threadLabel names a thread as its detector does, such as "goroutine 7" or "the main thread".
func threadLabel(detector parsers.Detector, thread string) string {
	noun := detector.Info().ThreadNoun
	switch thread {
	case "":
		return "the " + noun
	case "main":
		return "the main " + noun
	}
	return noun + " " + visible(thread)
}

// accessHeading says what one thread did, such as "Atomic write of 4 bytes by thread T1 (worker)".
func accessHeading(conflict parsers.Conflict, access parsers.Access) string {
	if conflict.Detector.Info().TestFailure {
		return "The check that failed"
	}
	action := accessAction(conflict.Kind, access)
	if access.Thread == "" {
		if action == "" {
			return "Stack"
		}
		return capitalised(action)
	}
	actor := threadLabel(conflict.Detector, access.Thread)
	if access.ThreadName != "" {
		actor += " (" + visible(access.ThreadName) + ")"
	}
	switch {
	case access.Acquires != "":
		return capitalised(actor + " locks " + visible(access.Acquires))
	case conflict.Kind == parsers.Deadlock:
		return capitalised(actor + " waits")
	case action == "":
		return capitalised(actor)
	}
	return capitalised(action + " by " + actor)
}

func accessAction(kind parsers.Kind, access parsers.Access) string {
	action := string(access.Op)
	if action == "" || kind == parsers.Deadlock {
		return ""
	}
	if access.Atomic {
		action = "atomic " + action
	}
	if access.Size > 0 {
		action += " of " + counted(access.Size, "byte")
	}
	return action
}

// heldLocks words the locks of an access. Only ThreadSanitizer lists them, so "no lock" is said
// only where the other side of its report shows that it would have.
func heldLocks(conflict parsers.Conflict, access parsers.Access) string {
	var locks []string
	for _, lock := range access.Holds {
		name := visible(lock.Mutex)
		if lock.Shared {
			name += " (read lock)"
		}
		locks = append(locks, name)
	}
	if len(locks) > 0 {
		return "holds " + strings.Join(locks, ", ")
	}
	listed := slices.ContainsFunc(conflict.Accesses, func(a parsers.Access) bool { return len(a.Holds) > 0 })
	if listed && conflict.Complete && access.Op != parsers.Lock {
		return "holds no lock"
	}
	return ""
}

// lacksOtherSide reports whether a kind that takes two accesses came with one.
func lacksOtherSide(conflict parsers.Conflict) bool {
	twoSided := []parsers.Kind{
		parsers.DataRace, parsers.VptrRace, parsers.ExternalRace, parsers.UseAfterFree, parsers.ConcurrentMap,
	}
	return len(conflict.Accesses) == 1 && slices.Contains(twoSided, conflict.Kind)
}

// noCreationNote says why an access has no creation stack, and nothing if it has one.
func noCreationNote(conflict parsers.Conflict, access parsers.Access) string {
	switch {
	case len(access.Creation) > 0, conflict.Detector.Info().TestFailure:
		return ""
	case conflict.Detector.Info().NoCreationStacks:
		return conflict.Detector.Info().Label + " does not say where a thread was started."
	case access.Thread == "main":
		return capitalised(threadLabel(conflict.Detector, "main")) + " starts with the program."
	}
	return "The report does not show where " + threadLabel(conflict.Detector, access.Thread) + " was created."
}

func locationHeading(detector parsers.Detector, location parsers.Location) string {
	heading, owner := location.Kind, "of"
	switch location.Kind {
	case "global":
		heading = "global variable"
	case "heap":
		heading, owner = "heap block", "allocated by"
	case "tls":
		heading = "thread-local storage"
	case "fd":
		heading, owner = "file descriptor", "opened by"
	case "object":
		heading, owner = "shared object", "made by"
	}
	if location.Name != "" {
		heading += " " + visible(location.Name)
	}
	if location.Size > 0 {
		heading += " of " + counted(location.Size, "byte")
	}
	if location.Thread != "" {
		heading += " " + owner + " " + threadLabel(detector, location.Thread)
	}
	if location.Module != "" {
		heading += " in " + visible(location.Module)
	}
	return capitalised(heading)
}

// placedMutexes returns the mutexes whose creation the report shows.
func placedMutexes(conflict parsers.Conflict) []parsers.Mutex {
	return slices.DeleteFunc(slices.Clone(conflict.Mutexes), func(m parsers.Mutex) bool { return len(m.Creation) == 0 })
}
