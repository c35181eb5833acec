package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestABackupWithNoRoomForItsCopySaysSo(t *testing.T) {
	server := testenv.StartServer(t)
	path := filepath.Join(server.Data, "racedesk.db")
	info, err := os.Stat(path)
	must(t, err)
	var disk syscall.Statfs_t
	must(t, syscall.Statfs(path, &disk))

	// A hole takes no space, and makes the database look as large as all that is free.
	must(t, os.Truncate(path, int64(disk.Bavail)*disk.Bsize))
	status, body := server.Do(t, http.MethodGet, "/api/v1/backup", nil)
	must(t, os.Truncate(path, info.Size()))
	if status != http.StatusInsufficientStorage || !strings.Contains(body, "twice the database's size") {
		t.Errorf("%d %.200q", status, body)
	}
}
