package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

// asProxy makes the test binary run main, so that the process under test has
// the race detector and needs no build of its own.
const asProxy = "RUN_AS_PROXY"

func TestMain(m *testing.M) {
	if os.Getenv(asProxy) != "" {
		if file := os.Getenv(nameFile); file != "" {
			resolveFrom(file)
		}
		main()
		return
	}
	m.Run()
}

// runBinary runs a command to its end, outside the checkout.
func runBinary(t *testing.T, env []string, args ...string) (output string, status int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testBinary(t), args...)
	command.Dir, command.Env = t.TempDir(), append(append(os.Environ(), binaryEnv()...), env...)
	combined, err := command.CombinedOutput()
	if command.ProcessState == nil {
		t.Fatal(err)
	}
	return string(combined), command.ProcessState.ExitCode()
}

// serveBinary also requires a clean exit, which a data race would spoil.
func serveBinary(t *testing.T, account dbserver.Login, flags ...string) *proxyproc.Process {
	t.Helper()
	process := testproxy.Binary(testBinary(t)).Serve(t, account, flags, binaryEnv())
	t.Cleanup(func() {
		if status := process.Stop(); status > 0 {
			t.Errorf("the proxy ended with status %d", status)
		}
	})
	return process
}

func testBinary(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// binaryEnv also spares each exit the race detector's pause of a second.
func binaryEnv() []string { return []string{asProxy + "=1", "GORACE=atexit_sleep_ms=0"} }

func waitForLog(t *testing.T, process *proxyproc.Process, text string) {
	t.Helper()
	testproxy.Eventually(t, "the log to have "+text, func() bool { return strings.Contains(process.Log(), text) })
}

func writeSettings(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	for args, want := range map[string]string{
		"--version":                  "planwright ",
		"completion bash":            "__start_proxy",
		"__complete serve --mode a":  "auto",
		"__complete serve --shadow-": "--shadow-sample",
	} {
		if output, status := runBinary(t, nil, strings.Fields(args)...); status != 0 || !strings.Contains(output, want) {
			t.Errorf("proxy %s: status %d\n%.300s", args, status, output)
		}
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "settings.yaml")
	writeSettings(t, file, "shadow:\n  budgt: 1\n")
	for _, test := range []struct{ env, flag, want string }{
		{flag: "--config=" + file, want: "unknown setting shadow.budgt; did you mean shadow.budget?"},
		{env: "PLANWRIGHT_CONFIG=" + file, want: "unknown setting shadow.budgt"},
		{flag: "--config=absent.yaml", want: "absent.yaml: no such file"},
		{flag: "--mode=fast", want: `mode must be passthrough, shadow, rewrite or auto, not "fast"`},
		{flag: "--shadow-sample=2", want: "shadow.sample must be"},
		{env: "PLANWRIGHT_SHADOW_BUDGET=half", want: "PLANWRIGHT_SHADOW_BUDGET: shadow.budget must be a number"},
		{flag: "--password=hunter2", want: "unknown flag: --password"},
	} {
		output, status := runBinary(t, strings.Fields(test.env), strings.Fields("serve "+test.flag)...)
		if status != 1 || !strings.Contains(output, test.want) || strings.Contains(output, "hunter2") {
			t.Errorf("%s %s: status %d\n%s", test.env, test.flag, status, output)
		}
	}
}
