package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const adminToken = "a-token-for-the-benchmark-alone"

// server is a racedesk serve process on loopback.
type server struct {
	url     string
	process *exec.Cmd
	client  *http.Client
}

// serve returns once the server has answered its first request.
func (l *lab) serve(data string) (*server, error) {
	process := exec.Command(l.binary, "serve", "--data", data, "--listen", "127.0.0.1:0")
	process.Env = append(os.Environ(), "RACEDESK_ADMIN_TOKEN="+adminToken)
	stdout, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	s := &server{process: process, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 5 * time.Minute}}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		s.url = strings.TrimSpace(line[strings.LastIndex(line, " ")+1:])
		_, err = s.do(http.MethodGet, "/healthz", nil)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the server did not start: %w", err), s.stop())
	}
	return s, nil
}

func (s *server) stop() error {
	_ = s.process.Process.Signal(syscall.SIGTERM)
	return s.process.Wait()
}

// do takes any answer but a success for an error, so that no figure rests on refusals.
func (s *server) do(method, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequest(method, s.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s answered %d: %.300s", method, path, response.StatusCode, answer)
	}
	return answer, err
}
