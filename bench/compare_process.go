package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// process is a running program that answers each line of JSON with one.
type process struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func startProcess(command []string, environment ...string) (*process, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), environment...), os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, requests, json.NewDecoder(replies)}, cmd.Start()
}

// ask kills the process if the context ends before it replies.
func (p *process) ask(ctx context.Context, request, reply any) error {
	defer context.AfterFunc(ctx, p.kill)()
	var line json.RawMessage
	err := json.NewEncoder(p.requests).Encode(request)
	if err == nil {
		err = p.replies.Decode(&line)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("the process gave no reply: %w", err)
	}
	var failure struct{ Error string }
	if err := json.Unmarshal(line, &failure); err != nil {
		return err
	}
	if failure.Error != "" {
		return errors.New(failure.Error)
	}
	return json.Unmarshal(line, reply)
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

// stop ends the process, which has nothing to save.
func (p *process) stop() {
	p.kill()
	_ = p.cmd.Wait()
}

// resetPeak starts the count of peak again from the present size.
func (p *process) resetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.cmd.Process.Pid), []byte("5"), 0)
}

// peak returns the largest resident size in bytes.
func (p *process) peak() (int64, error) {
	value, err := processStatus(p.cmd.Process.Pid, "VmHWM")
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, err = fmt.Sscan(value, &kibibytes)
	return kibibytes << 10, err
}

func processStatus(pid int, field string) (string, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(status)) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("the status of process %d has no %s", pid, field)
}
