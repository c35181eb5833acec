//go:build !unix

package testenv

import "os"

func tryLock(*os.File) {}
