package s3_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	accessKey = "tester"
	secretKey = "not-to-be-shown"
	bucket    = "data"
)

// isolate leaves no AWS setting of the machine, and no way to reach anything but the endpoint.
func isolate(t *testing.T, endpoint string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", "http://"+endpoint)
}

func freePorts(t *testing.T, n int) (ports []int) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// startServer runs SeaweedFS on loopback, with one bucket, and points the settings at it.
func startServer(t *testing.T) minio.Core {
	weed, err := exec.LookPath("weed")
	if err != nil && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" {
		t.Skip("weed is not on the PATH; install conda-forge's seaweedfs to run this test")
	}
	must(t, err)
	dir := t.TempDir()
	users := filepath.Join(dir, "users.json")
	must(t, os.WriteFile(users, fmt.Appendf(nil,
		`{"identities": [{"name": "tester", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`,
		accessKey, secretKey), 0o600))
	arguments := []string{
		"server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=" + dir,
		"-s3.config=" + users, "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0",
	}
	ports := freePorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		arguments = append(arguments, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	endpoint := fmt.Sprintf("127.0.0.1:%d", ports[0])
	isolate(t, endpoint)

	var log strings.Builder
	server := exec.CommandContext(t.Context(), weed, arguments...)
	server.Dir, server.Stderr = dir, &log
	must(t, server.Start())
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})

	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	client, err := minio.NewCore(endpoint, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), MaxRetries: 1})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		made := client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
		_, err := client.Client.PutObject(ctx, bucket, "ready", strings.NewReader("1"), 1, minio.PutObjectOptions{})
		if err == nil {
			return *client
		}
		if ctx.Err() != nil {
			t.Fatal("the server did not start: ", errors.Join(made, err))
		}
		time.Sleep(100 * time.Millisecond)
	}
}
