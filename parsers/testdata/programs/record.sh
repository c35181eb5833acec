#!/bin/sh
# Records the logs in ../recorded again. It needs go, gotestsum, g++, clang++, valgrind, cargo, cargo-nextest and a nightly Miri.
# Then run: go test ./parsers -run TestLogs -update
set -u
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$here/." "$work"

# record NAME COMMAND... keeps the output, without this machine's folders and name.
record() {
	name=$1
	shift
	"$@" 2>&1 | sed -E -e "s,$work,/builds/till,g" -e "s,$(go env GOROOT),/usr/local/go,g" \
		-e 's,/[^ "]*/registry/src/[^/]*,/cargo/registry/src/crates,g' -e 's,/[^ `]*/toolchains/,/rustup/toolchains/,g' -e 's,hostname="[^"]*",hostname="builder",' \
		>"$here/../recorded/$name.log"
}

cd "$work/go" || exit
record go-test go test -race ./rates
record go-test-verbose go test -race -v ./rates
record go-test-json go test -race -json ./rates
record go-gotestsum gotestsum --junitfile junit.xml -- -race ./rates
record go-gotestsum-junit cat junit.xml
record go-timeout go test -race -timeout 1s ./stuck
record go-build-failed go test -race ./broken
record go-concurrent-map go run ./index
record go-deadlock go run ./index wait
record go-synctest-blocked go test -race -run Blocked ./bubble
record go-synctest-left env GOTRACEBACK=all go test -race -v -run 'Left|Idle' ./bubble

cd "$work/cpp" || exit
g++ -fsanitize=thread -g -pthread -o gcc reports.cc
"${CLANG:-clang++}" -fsanitize=thread -g -pthread -o clang reports.cc
for kind in global descriptor vptr freed inversion unlock destroy leak signal errno; do
	record "tsan-gcc-$kind" ./gcc "$kind"
done
record tsan-clang-global ./clang global
record tsan-clang-inversion env TSAN_OPTIONS=second_deadlock_stack=1:color=always ./clang inversion
record tsan-clang-no-symbols env TSAN_OPTIONS=symbolize=0 ./clang global

cd "$work/valgrind" || exit
gcc -g -pthread -o till till.c
gcc -pthread -o till-bare till.c
g++ -g -pthread -o safe safe.cc
record helgrind-global valgrind --tool=helgrind ./till global
record helgrind-no-lines valgrind --tool=helgrind -q ./till-bare global
record helgrind-approximate valgrind --tool=helgrind -q --history-level=approx ./till global
record helgrind-no-history valgrind --tool=helgrind -q --history-level=none --time-stamp=yes ./till stack
record helgrind-processes valgrind --tool=helgrind -q --num-callers=4 ./till processes
record helgrind-locks valgrind --tool=helgrind -q --num-callers=8 --fullpath-after= ./safe locks
record helgrind-inversion valgrind --tool=helgrind -q --num-callers=6 ./safe order
record helgrind-xml valgrind --tool=helgrind -q --num-callers=3 --xml=yes --xml-fd=2 ./till global
record drd-xml valgrind --tool=drd -q --num-callers=3 --xml=yes --xml-fd=2 ./safe locks
record drd-global valgrind --tool=drd --read-var-info=yes ./till global
record drd-heap valgrind --tool=drd -q ./safe locks

cd "$work/miri" || exit
record miri-own-code cargo +nightly miri test --lib pay_and_read
record miri-in-library cargo +nightly miri test --lib open_twice

cd "$work/loom" || exit
export LOOM_LOCATION=1 RUST_BACKTRACE=0
cargo test --no-run
record loom-cargo-test cargo test --lib -- --test-threads=1
record loom-backtrace env RUST_BACKTRACE=1 cargo test --lib lost_update
record loom-nextest cargo nextest run --no-fail-fast --test-threads=1
