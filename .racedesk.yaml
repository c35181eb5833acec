workloads:
  race-tests:
    shared_resource: the server's store and outbox, and the output of a running job
    operations: [upload, read pages, deliver, run a job]

exclusions:
  - kind: child-process
    name: "*.test"
    reason: The tests start programs that race on purpose, and read their reports themselves.
  - kind: child-process
    name: warehouse
    reason: It races on purpose, to show which rules the detector obeys.
  - kind: child-process
    name: cgo_test_main
    reason: Go's own race tests start it, and the parser's test reads their output.
  - kind: skipped-test
    name: TestWriteDataFolder
    reason: It writes the test data of a release, and only when it is asked to.
  - kind: skipped-test
    name: TestEachFailedSystemCallIsNamedAndGotOver
    reason: It needs a kernel that filters system calls.
  - kind: skipped-test
    name: TestACommitWhoseHeaderCouldNotBeSyncedIsTakenBack
    reason: It needs a kernel that filters system calls.
