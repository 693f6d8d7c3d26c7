package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a job object, whose processes Windows kills when its handle closes:
// in destroy, or with the supervisor.
type tree struct {
	leader *os.Process
	job    windows.Handle
}

func startTree(cmd *exec.Cmd, _ Config) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	t := &tree{job: job}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		t.destroy()
		return nil, err
	}
	t.leader = cmd.Process
	if err := t.adopt(); err != nil {
		t.destroy()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("put the worker in a job object: %w", err)
	}
	return t, nil
}

func (t *tree) adopt() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	if unheld := t.leader.WithHandle(func(h uintptr) {
		err = windows.AssignProcessToJobObject(t.job, windows.Handle(h))
	}); unheld != nil {
		return unheld
	}
	return err
}

// terminate sends Ctrl-Break, which a Go program receives as os.Interrupt.
func (t *tree) terminate() {
	_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.leader.Pid))
}

// interruptsToHurry is one, because terminate has sent the first.
const interruptsToHurry = 1

func (t *tree) interrupt() { t.terminate() }

// drain has nothing to send: Ctrl-Break reaches the whole group.
func (t *tree) drain(time.Time) {}

func (t *tree) destroy() { _ = windows.CloseHandle(t.job) }
