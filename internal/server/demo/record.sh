#!/usr/bin/env bash
# Runs the examples under `racedesk run`, and keeps each record and log in recorded/, which
# `racedesk serve --demo` embeds. With arguments, it records only the runs of those names.
# Needs go, git, make, g++ and cargo. RACEDESK may name a binary that is already built.
set -euo pipefail

demo=$(cd "$(dirname "$0")" && pwd)
work=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$work"' EXIT
wanted=" $* "
racedesk=${RACEDESK:-$work/racedesk}
[ -x "$racedesk" ] || (cd "$demo" && go build -o "$racedesk" ../../../cmd/racedesk)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/shop/target}
unset GORACE TSAN_OPTIONS RACEDESK_SERVER

# neutral replaces this machine's folders with those of an ordinary CI job.
neutral() {
	sed -E \
		-e "s|$CARGO_TARGET_DIR|target|g" \
		-e "s|$work|/build|g" \
		-e 's|/[^" ]*/racedesk-worktree-[0-9]+|/build|g' \
		-e "s|$(go env GOROOT)|/usr/local/go|g" \
		-e "s|${CARGO_HOME:-$HOME/.cargo}/registry/src/[^/]+|/usr/local/cargo/registry/src/registry|g" \
		-e "s|${RUSTUP_HOME:-$HOME/.rustup}|/usr/local/rustup|g"
}

unpack() { awk '/^-- .* --$/ { file = $2; system("mkdir -p $(dirname " file ")"); next } file { print > file }' "$demo/$1"; }

# check_out makes a repository of an example. The Go one gets the packages of shop.txtar too. CHANGE names the files of a second commit.
check_out() {
	rm -rf "$work/shop"
	cp -R "$demo/../../../examples/$1" "$work/shop"
	cd "$work/shop"
	if [ -f go.mod ]; then
		unpack shop.txtar
	fi
	git init -q -b main . && commit
	if [ -n "${CHANGE:-}" ]; then
		unpack "$CHANGE" && commit
	fi
}

commit() { git add . && git -c user.name=demo -c user.email=demo@example.com commit -qm shop; }

# keep NAME FILE... copies files of the output folder into recorded/.
keep() {
	local name=$1 file
	shift
	for file; do
		mkdir -p "$(dirname "$demo/recorded/$name/$file")"
		neutral <"$work/$name/$file" >"$demo/recorded/$name/$file"
	done
}

wants() { [[ $wanted == "  " || $wanted == *" $1 "* ]]; }

# record NAME EXAMPLE EXPECTED ARGUMENT... keeps what `racedesk run ARGUMENT...` writes. Its record must hold EXPECTED.
record() {
	local name=$1 example=$2 expected=$3
	shift 3
	wants "$name" || return 0
	(check_out "$example" && "$racedesk" run --out "$work/$name" "$@" >"$work/console" 2>&1) || true
	if ! grep -q "$expected" "$work/$name/record.json"; then
		cat "$work/console" >&2
		echo "$name: the record lacks \"$expected\"" >&2
		exit 1
	fi
	keep "$name" record.json output.log
}

passed='"result": "passed"'
race=(go test -race -vet=off ./...)

record go-racy go/racy finding -- "${race[@]}"
SCHEDULE=serial record go-clean go/repaired "$passed" -- "${race[@]}"
CHANGE=change.txtar SCHEDULE=serial record go-change go/repaired "$passed" --base HEAD~ -- "${race[@]}"
record go-plain go/repaired not-instrumented -- go test -vet=off ./inventory ./session
SCHEDULE=serial record go-timeout go/repaired timeout -- go test -race -vet=off -timeout 150ms ./cart
if wants go-proof; then
	(check_out go/racy && cp "$demo/../../../examples/go/repaired/session/session.go" session && commit &&
		"$racedesk" prove --out "$work/go-proof" --before HEAD~ --after HEAD --runs 12 -- go test -race -vet=off ./session)
	keep go-proof proof.json before/output.log after/output.log
fi
TSAN_OPTIONS=second_deadlock_stack=1 record cpp-racy cpp/racy inversion -- make CXX=g++
record cpp-clean cpp/repaired "$passed" -- make CXX=g++
record cpp-broken cpp/repaired build-failed -- make "CXXFLAGS=-std=c++98 -fsanitize=thread"
export RUSTFLAGS="--cfg loom" LOOM_LOCATION=1 RUST_BACKTRACE=1
record loom-racy loom/racy finding -- cargo test --test model
record loom-clean loom/repaired "$passed" -- cargo test --test model
