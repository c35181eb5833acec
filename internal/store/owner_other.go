//go:build !unix

package store

import "io/fs"

func copyOwner(fs.FileInfo, string) error { return nil }
