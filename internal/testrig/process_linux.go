package testrig

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// AvoidRoot is for a server that does not work as root. If the test is root, it gives dir to the
// user nobody, as whom the process will run. Either way dir becomes the working directory.
func (p *Process) AvoidRoot(t testing.TB, dir string) {
	t.Helper()
	const nobody = 65534
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	p.Prepare = func(cmd *exec.Cmd) { cmd.Dir, cmd.SysProcAttr.Credential = dir, user }
}
