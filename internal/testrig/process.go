package testrig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// Process is a server that can be killed and started again. On Linux it dies with the process that started it.
// Its methods are for one goroutine at a time.
type Process struct {
	Path    string
	Args    []string // read at each start
	Env     []string // nil inherits the environment
	LogFile string   // takes the output of every run
	// Ready is polled after each start until it returns nil.
	Ready func() error
	// Prepare, if set, may adjust the command before each start.
	Prepare func(cmd *exec.Cmd)

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartProcess starts p, waits until it is ready, and kills it when the test ends.
func StartProcess(t testing.TB, p *Process) *Process {
	t.Helper()
	if p.LogFile == "" {
		p.LogFile = filepath.Join(t.TempDir(), "log")
	}
	p.t = t
	t.Cleanup(p.Kill)
	p.Start()
	return p
}

// Start runs the process again after Kill or Stop, and waits until it is ready.
func (p *Process) Start() {
	p.t.Helper()
	must(p.t, p.Launch())
}

// Launch is Start for callers that have no test, or that expect an error.
func (p *Process) Launch() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.Path)
	}
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(p.Path, p.Args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.Env, log, log, dieWithParent()
	if p.Prepare != nil {
		p.Prepare(cmd)
	}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	if err := p.awaitReady(); err != nil {
		p.Kill()
		return fmt.Errorf("%s: %w\n%s", p.Path, err, p.LogTail())
	}
	return nil
}

func (p *Process) awaitReady() error {
	deadline := time.After(patience)
	for p.Ready != nil {
		err := p.Ready()
		if err == nil {
			break
		}
		select {
		case <-p.exited:
			return errors.New("ended before it was ready: " + p.cmd.ProcessState.String())
		case <-deadline:
			return fmt.Errorf("not ready after %s: %w", patience, err)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Running reports whether the process has been started and has not ended.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// PID returns the process ID of the latest run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal and does not wait. A process that has ended ignores it.
func (p *Process) Signal(signal os.Signal) {
	if p.Running() {
		_ = p.cmd.Process.Signal(signal)
	}
}

// Kill ends the process as kill -9 does, and waits until it has gone.
func (p *Process) Kill() {
	if p.Running() {
		p.Signal(os.Kill)
		<-p.exited
	}
}

// Stop sends SIGTERM and waits. It returns the exit code, or -1 if the process had to be killed.
func (p *Process) Stop() int {
	if p.Running() && p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		p.Kill() // Windows has no SIGTERM.
	}
	return p.Wait()
}

// Wait returns the exit code once the process has ended, or -1 if it had to be killed.
func (p *Process) Wait() int {
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.Kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// Log returns all that the process has printed, over all its runs.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// LogTail returns the end of Log, for a failure message.
func (p *Process) LogTail() string {
	const maxBytes = 4 << 10
	log := p.Log()
	return log[max(0, len(log)-maxBytes):]
}
