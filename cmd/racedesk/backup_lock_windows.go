package main

// tryLock has nothing to do: Windows removes no file that a process has open.
func tryLock(string) (unlock func(), locked bool) { return func() {}, true }
