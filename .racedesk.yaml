workloads:
  race-tests:
    shared_resource: the server's store and outbox, and the output of a running job
    operations: [upload, read pages, deliver, run a job]
