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

// turnsDetectorOn matches a project's own variable, such as EXTRA_CFLAGS or SANITIZER, by a value that is nothing but flags or a switch.
var turnsDetectorOn = lazyregexp.New(`^(` + strings.Join([]string{
	`[A-Z][A-Z0-9_]*= *(-\S+ +)*(-race|-fsanitize=(\w+,)*thread(,\w+)*|-Z ?sanitizer=thread|--cfg[ =]loom)( +-\S+)* *`,
	`([A-Z]+_)*(RACE|TSAN|SANITIZE|SANITIZERS?)=(?i:1|y|yes|on|true|thread|tsan)`,
}, "|") + `)$`)

// flagName matches the start of a flag that is given a value.
var flagName = lazyregexp.New(`^-[\w.+-]+=`)

// harmlessFlag matches a switch, a flag with a small number or a yes or no, and the compilers' and go test's usual flags.
var harmlessFlag = lazyregexp.New(`^(` + strings.Join([]string{
	`--?[a-zA-Z]?[a-z+.-]*\d{0,3}`, `-fPI[CE]`, `-[DU][A-Z_][A-Z0-9_]*`, `-([ILl]|Wl,)[\w./,+-]+`,
	`-[\w.+-]+=((\d{1,4}[hms,])*\d{1,4}[hms]?|(?i:true|false|on|off|yes|no))`,
	`--?(f(no-)?sanitize[a-z-]*|fuse-ld|fvisibility|std|stdlib|march|mtune|W(no-)?error|target|cfg|[CZ][a-z-]+)=[\w./,+-]+`,
	`--?(tags|run|skip|bench|mod|vet|cover(mode|pkg|profile))=\S+`,
}, "|") + `)$`)

// withoutUnknownFlags hides what else a project passes, such as a licence key: nothing tells redaction that it is a secret.
func withoutUnknownFlags(value string) string {
	words := strings.Split(value, " ")
	for i, word := range words {
		if strings.HasPrefix(word, "-") && !harmlessFlag.MatchString(word) {
			words[i] = flagName.FindString(word) + "[REDACTED]"
		}
	}
	return strings.Join(words, " ")
}

// jobVariables keeps one that is set to nothing, since that overrides a tool's configuration.
func jobVariables(env []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); jobVariable.MatchString(name) {
			variables[name] = value
		} else if turnsDetectorOn.MatchString(entry) {
			variables[name] = withoutUnknownFlags(value)
		}
	}
	return variables
}
