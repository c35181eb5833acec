package runner

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// jobVariable matches the variables that decide what is built and run. It is a closed list, so that no secret gets in by its name.
var jobVariable = lazyregexp.New(`^(` + strings.Join([]string{
	`GO(RACE|FLAGS|EXPERIMENT|DEBUG|MAXPROCS|WORK)`, `CGO_(ENABLED|(C|CPP|CXX|LD)FLAGS)`,
	`TSAN_OPTIONS`, `CC`, `CXX`, `(C|CPP|CXX|LD)FLAGS`, `CTEST_PARALLEL_LEVEL`,
	`GTEST_(FILTER|REPEAT|SHUFFLE|RANDOM_SEED|SHARD_INDEX|TOTAL_SHARDS|ALSO_RUN_DISABLED_TESTS)`,
	`LOOM_(MAX_[A-Z]+|CHECKPOINT_[A-Z]+|LOCATION|LOG)`, `(RUST|RUSTDOC|MIRI)FLAGS`, `CARGO_(ENCODED|BUILD|TARGET_[A-Z0-9_]+)_RUST(DOC)?FLAGS`,
	`CARGO_(BUILD_TARGET|PROFILE_[A-Z0-9_]+)`, `RUSTUP_TOOLCHAIN`, `RUSTC_BOOTSTRAP`, `RUST_(TEST_THREADS|MIN_STACK)`, `NEXTEST_PROFILE`,
}, "|") + `)$`)

// jobVariables keeps one that is set to nothing, since that overrides a tool's configuration.
func jobVariables(env []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); jobVariable.MatchString(name) {
			variables[name] = value
		}
	}
	return variables
}
