package rig

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// PID names a process. Zero stands for none, which uses nothing.
type PID int

// Usage is what a process has used since it started.
type Usage struct {
	CPU                   time.Duration
	RSSBytes, MaxRSSBytes uint64
}

// Self is the benchmark's own process.
func Self() PID { return PID(os.Getpid()) }

// Usage reads the process's counters.
func (pid PID) Usage() (Usage, error) {
	if pid == 0 {
		return Usage{}, nil
	}
	process, err := procfs.NewProc(int(pid))
	if err != nil {
		return Usage{}, err
	}
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	cpu := time.Duration(stat.CPUTime() * float64(time.Second))
	return Usage{CPU: cpu, RSSBytes: status.VmRSS, MaxRSSBytes: status.VmHWM}, errors.Join(statErr, statusErr)
}

// Hardware describes the machine.
func Hardware() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	kernel, kernelErr := proc.SysctlStrings("kernel.osrelease")
	if err := errors.Join(cpuErr, memoryErr, kernelErr); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d cores of %s (%s), %s, Linux %s", runtime.NumCPU(), cpus[0].ModelName, runtime.GOARCH,
		humanize.IBytes(*memory.MemTotalBytes), strings.Join(kernel, " ")), nil
}

// FlushTime is the mean time of a small write and fsync in dir. It sets how much sharing a commit saves.
func FlushTime(dir string) (time.Duration, error) {
	const flushes = 100
	file, err := os.CreateTemp(dir, "flush")
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	start := time.Now()
	for i := range flushes {
		_, err := file.WriteAt([]byte(strconv.Itoa(i)), 0)
		if err := errors.Join(err, file.Sync()); err != nil {
			return 0, err
		}
	}
	return time.Since(start) / flushes, nil
}
