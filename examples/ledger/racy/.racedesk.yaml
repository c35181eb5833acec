# The subtests of a stress test are its invariants.
workloads:
  stress:
    stress: true
