name: racedesk
description: Runs a race detector job, gives a verdict that fails closed, and puts the evidence on the pull request.

inputs:
  run:
    description: The job's command, or a bash script.
    required: true
  flags:
    description: Flags for racedesk run or hunt, such as "--timeout 20m --baseline". A "--name=value" on a line of its own may hold spaces.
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
    - id: source
      name: Identify racedesk's source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
        hash=$(find . -name .git -prune -o -type f -exec "${sum[@]}" {} + | LC_ALL=C sort | "${sum[@]}")
        {
          echo "key=racedesk-$RUNNER_OS-$RUNNER_ARCH-${hash%% *}"
          echo "binary=$RUNNER_TEMP/racedesk-bin/racedesk"
        } >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.binary }}

    # setup-go would change the Go that the job itself uses, so the job's Go fetches the one that racedesk needs.
    - name: Build racedesk
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.source.outputs.binary }}
      run: |
        if ! command -v go >/dev/null; then
          echo "::error::Building racedesk takes Go 1.21 or later: add actions/setup-go before this step."
          exit 2
        fi
        cd "$GITHUB_ACTION_PATH"
        unset GOOS GOARCH GOEXPERIMENT
        GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-mod=readonly go build -buildvcs=false -ldflags=-w -o "$BINARY" ./cmd/racedesk

    # Saved now, since a job that fails saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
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
        while read -r line; do
          if [[ $line =~ ^--[a-z-]+= && $line != *" --"* ]]; then words=("$line"); else read -ra words <<<"$line"; fi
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
      if: always() && steps.job.outputs.folder != ''
      # Enterprise Server may refuse this version, and the verdict does not depend on it.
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
