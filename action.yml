name: racedesk
description: Runs a race detector job, gives a verdict that fails closed, and puts the evidence on the pull request.

inputs:
  run:
    description: The job's command, or a bash script.
    required: true
  flags:
    description: Flags for racedesk run or hunt, such as "--timeout 20m --baseline". A "--name=value" on a line of its own may hold spaces, and a "--name='value'" any text.
    default: ""
  hunt-budget:
    description: With a duration such as 5m, the job is a racedesk hunt, which runs the tests under further schedules for that long.
    default: ""
  hunt-shard:
    description: The part of the hunt that this leg of a matrix runs, as I/N. It needs hunt-budget.
    default: ""
  job:
    description: The job's name in the comment. By default, its id and its matrix values.
    default: ""
  working-directory:
    description: Where the command runs.
    default: "."
  server:
    description: The URL of a racedesk server to upload to. That server then writes the comment.
    default: ""
  token:
    description: A project token of that server. Without one, the job's OIDC token is used.
    default: ""
  comment:
    description: Set to false where a racedesk App fetches the evidence and writes the comment.
    default: "true"

# Inputs reach the scripts through the environment alone, so that none is read as shell by mistake.
runs:
  using: composite
  steps:
    # upload-artifact v4 and later fail on Enterprise Server. github.com fails a job that so much as names v3.
    - id: host
      name: Check that the evidence can be delivered
      shell: bash
      env:
        COMMENT: ${{ inputs.comment }}
        SERVER: ${{ inputs.server }}
      run: |
        shopt -s nocasematch
        hosted='^https?://(github\.com|[^/]+\.(ghe\.com|localhost))(:[0-9]+)?/?$'
        if [[ $GITHUB_SERVER_URL =~ $hosted ]]; then exit; fi
        echo "enterprise=true" >>"$GITHUB_OUTPUT"
        if [[ $COMMENT == false && -z ${SERVER:-${RACEDESK_SERVER:-}} ]]; then
          echo "::error::This action can keep no artifact on Enterprise Server, so a racedesk App would get no evidence." \
            "Set the input 'server' to the App's URL, and give the job the permission 'id-token: write'."
          exit 2
        fi
        echo "This action keeps no artifact on Enterprise Server. The evidence is in the step summary."

    - id: source
      name: Download racedesk, or identify its source
      shell: bash
      run: |
        if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
        case $RUNNER_OS in Windows) os=windows exe=.exe ;; macOS) os=darwin exe= ;; *) os=linux exe= ;; esac
        case $RUNNER_ARCH in X64) arch=amd64 ;; ARM64) arch=arm64 ;; *) arch=$RUNNER_ARCH ;; esac
        version=

        # The path tells the tag. Inside another action, github.action_ref and github.action_repository are that one's.
        tagged='/_actions/([^/]+/[^/]+)/(v[0-9]+\.[0-9]+\.[0-9]+(-[[:alnum:].-]+)?)/?$'
        if [[ ${GITHUB_ACTION_PATH//\\//} =~ $tagged ]]; then
          version=${BASH_REMATCH[2]} name=racedesk_${os}_$arch$exe
          release=$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases/download/$version
          folder=$(mktemp -d "$RUNNER_TEMP/racedesk-release.XXXXXXXX")
          get() { curl --fail --silent --show-error --location --retry 3 --max-time 300 --output "$folder/$2" "$release/$1"; }
          # A private Enterprise Server answers with its sign-in page, and status 200.
          if get checksums.txt checksums.txt && ! grep -qi '<html' "$folder/checksums.txt" && get "$name" "racedesk$exe"; then
            hash=$("${sum[@]}" <"$folder/racedesk$exe")
            if ! grep -qxF "${hash%% *}  $name" "$folder/checksums.txt"; then
              echo "::error::$release/$name does not have the checksum that the release lists, and was not run."
              exit 2
            fi
            chmod +x "$folder/racedesk$exe"
            printf '%s\n' "binary=$folder/racedesk$exe" downloaded=true >>"$GITHUB_OUTPUT"
            exit
          fi
          echo "::notice::$release/$name could not be downloaded, so racedesk is built from its source."
        fi

        cd "$GITHUB_ACTION_PATH"
        hash=$(find . -name .git -prune -o -type f -exec "${sum[@]}" {} + | LC_ALL=C sort | "${sum[@]}")
        version=${version:-0.0.0-source.${hash:0:12}}
        {
          echo "version=$version"
          echo "key=racedesk-static-$os-$arch-$version-${hash%% *}"
          echo "binary=$RUNNER_TEMP/racedesk-bin/racedesk$exe"
        } >>"$GITHUB_OUTPUT"

    - id: cache
      if: steps.source.outputs.downloaded != 'true'
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.binary }}

    # setup-go would change the Go that the job itself uses, so the job's Go fetches the one that racedesk needs.
    # Without cgo the binary needs no C library, so jobs in any container can share it.
    - name: Build racedesk
      if: steps.source.outputs.downloaded != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.source.outputs.binary }}
        VERSION: ${{ steps.source.outputs.version }}
      run: |
        if ! command -v go >/dev/null; then
          echo "::error::Building racedesk takes Go 1.21 or later: add actions/setup-go before this step, or use this action at the tag of a public release."
          exit 2
        fi
        cd "$GITHUB_ACTION_PATH"
        unset GOOS GOARCH GOEXPERIMENT
        CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-mod=readonly go build -trimpath -buildvcs=false \
          -ldflags="-s -w -X github.com/racedesk/racedesk/internal/text/version.stamp=$VERSION" -o "$BINARY" ./cmd/racedesk

    # Saved now, since a job that fails saves nothing at its end.
    - if: steps.source.outputs.downloaded != 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.binary }}

    - id: job
      name: Run the job
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        RACEDESK_BINARY: ${{ steps.source.outputs.binary }}
        RACEDESK_INPUT_RUN: ${{ inputs.run }}
        RACEDESK_INPUT_FLAGS: ${{ inputs.flags }}
        RACEDESK_INPUT_HUNT_BUDGET: ${{ inputs.hunt-budget }}
        RACEDESK_INPUT_HUNT_SHARD: ${{ inputs.hunt-shard }}
        RACEDESK_INPUT_JOB: ${{ inputs.job }}
        RACEDESK_INPUT_SERVER: ${{ inputs.server }}
        RACEDESK_INPUT_TOKEN: ${{ inputs.token }}
        RACEDESK_MATRIX: ${{ toJSON(matrix) }}
      run: |
        export RACEDESK_SERVER=${RACEDESK_INPUT_SERVER:-${RACEDESK_SERVER:-}} RACEDESK_TOKEN=${RACEDESK_INPUT_TOKEN:-${RACEDESK_TOKEN:-}}
        unset RACEDESK_INPUT_TOKEN
        folder=$(mktemp -d "$RUNNER_TEMP/racedesk.XXXXXXXX")
        {
          echo "folder=$folder"
          echo "server=${RACEDESK_SERVER:+true}"
        } >>"$GITHUB_OUTPUT"

        flags=()
        quote="'" escaped="'\\''" quoted="^(--[a-z-]+=)'(([^']|'[\\]'')*)'$"
        while read -r line; do
          if [[ $line =~ $quoted ]]; then
            words=("${BASH_REMATCH[1]}${BASH_REMATCH[2]//"$escaped"/$quote}")
          elif [[ $line =~ ^--[a-z-]+= && $line != *" --"* ]]; then
            words=("$line")
          else
            read -ra words <<<"$line"
          fi
          flags+=("${words[@]}")
        done <<<"$RACEDESK_INPUT_FLAGS"

        # A plain command needs no shell, and racedesk can then inspect the program itself.
        script=${RACEDESK_INPUT_RUN%$'\n'}
        plain='^ *([[:alnum:]_./-]+( [[:alnum:]_./=:,+@ -]*)?)?$'
        command=(bash -eo pipefail -c "$script")
        if [[ $script =~ $plain ]]; then read -ra command <<<"$script"; fi

        mode=(run)
        if [[ -n $RACEDESK_INPUT_HUNT_BUDGET ]]; then
          mode=(hunt --budget "$RACEDESK_INPUT_HUNT_BUDGET" --shard "$RACEDESK_INPUT_HUNT_SHARD")
        elif [[ -n $RACEDESK_INPUT_HUNT_SHARD ]]; then
          echo "::error::hunt-shard splits a hunt: set hunt-budget too, such as 10m."
          exit 2
        fi

        exec "$RACEDESK_BINARY" "${mode[@]}" --job "$RACEDESK_INPUT_JOB" "${flags[@]}" --out "$folder" -- "${command[@]}"

    # By its name, a server tells whether it has the run of an artifact that it cannot read.
    - id: artifact
      name: Name the evidence
      if: always() && steps.job.outputs.folder != ''
      shell: bash
      env:
        FOLDER: ${{ steps.job.outputs.folder }}
      run: |
        job=$(sed -n 's/^  "job": "\(.*\)",$/\1/p' "$FOLDER/record.json" 2>/dev/null | sed 's/%/%25/g; s,/,%2F,g; s/:/%3A/g; s/\\"/%22/g') || true
        plain='^[][A-Za-z0-9 _.,(){}=+@%-]{1,200}$'
        name=$GITHUB_JOB-$GITHUB_RUN_ATTEMPT.${FOLDER##*.}
        if [[ $job =~ $plain ]]; then name=$job-$GITHUB_RUN_ATTEMPT-${FOLDER##*.}; fi
        echo "name=racedesk-$name" >>"$GITHUB_OUTPUT"

    - name: Keep the evidence
      if: always() && steps.job.outputs.folder != '' && steps.host.outputs.enterprise != 'true'
      # The job's verdict does not depend on it, and an App's check stays pending without it.
      continue-on-error: true
      uses: actions/upload-artifact@v6
      with:
        name: ${{ steps.artifact.outputs.name }}
        path: ${{ steps.job.outputs.folder }}

    - name: Comment on the pull request
      if: always() && steps.job.outputs.folder != '' && steps.job.outputs.server != 'true' && inputs.comment != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BINARY: ${{ steps.source.outputs.binary }}
        FOLDER: ${{ steps.job.outputs.folder }}
        JOB: ${{ inputs.job }}
        RACEDESK_MATRIX: ${{ toJSON(matrix) }}
        GITHUB_TOKEN: ${{ github.token }}
      run: exec "$BINARY" comment --job "$JOB" "$FOLDER"
