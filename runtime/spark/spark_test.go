package spark

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	Serve()
	m.Run()
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestVersions(t *testing.T) {
	for version, enough := range map[string]bool{"3.5.9": false, "4.0.1": false, "4.1.2": true, "4.10.0-preview": true, "5": true, "": false} {
		if err := checkVersion(version); (err == nil) != enough {
			t.Errorf("%q: got %v", version, err)
		}
	}
}

func TestAMissingSpark(t *testing.T) {
	t.Setenv("SPARK_HOME", t.TempDir())
	_, err := Connect(t.Context(), Config{Master: "local"})
	wantRefusal(t, err, "cannot find Spark")
}

func TestABinaryForAnotherPlatform(t *testing.T) {
	if os.Getenv("SPARK_HOME") == "" && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" || testing.Short() {
		t.Skip("SPARK_HOME is not set, or the tests are to be short")
	}
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	foreign := filepath.Join(t.TempDir(), "penstock.exe")
	if err := os.WriteFile(foreign, []byte("MZ\x90\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Connect(t.Context(), Config{Master: "local", Binary: foreign, WorkDir: t.TempDir(), Conf: map[string]string{"spark.ui.enabled": "false"}})
	wantRefusal(t, err, "and cannot start "+foreign)
}
