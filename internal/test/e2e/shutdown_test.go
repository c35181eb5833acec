package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestSIGTERMFinishesTheUploadInFlight(t *testing.T) {
	server, log := testenv.StartServer(t), testenv.RaceLog("Push")
	address := strings.TrimPrefix(server.URL, "http://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	answers := bufio.NewReader(conn)
	exchange := func(text string, want int) {
		t.Helper()
		_, _ = io.WriteString(conn, text)
		response, err := http.ReadResponse(answers, nil)
		if err != nil || response.Body.Close() != nil || response.StatusCode != want {
			t.Fatalf("answer %+v, error %v, want %d", response, err, want)
		}
	}
	exchange(fmt.Sprintf("POST /api/v1/runs?project=acme/shop HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", server.AdminToken, len(log)), http.StatusContinue)

	status := make(chan int)
	go func() { status <- server.Stop() }()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(server.Log(t), "stopping"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server did not begin to stop")
		}
	}
	exchange(log, http.StatusCreated)
	if got := <-status; got != 0 {
		t.Errorf("exit status %d", got)
	}
	if kept := testenv.StartServer(t, "--data", server.Data).Get(t, "/api/v1/runs/1/log"); kept != log {
		t.Errorf("after a restart the log is %q", kept)
	}
}
