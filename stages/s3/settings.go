package s3

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/penstock-etl/penstock/stage"
)

func connect(env stage.Env) (minio.Core, error) {
	profile, err := readProfile()
	if err != nil {
		return minio.Core{}, err
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"], "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || strings.Trim(endpoint.Path, "/") != "" {
		return minio.Core{}, errors.New("the S3 endpoint is not of the form https://host or http://host:port; see AWS_ENDPOINT_URL")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return minio.Core{}, err
	}
	env.Cleanup(transport.CloseIdleConnections)
	keys, err := findCredentials(profile)
	if err != nil {
		return minio.Core{}, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: keys, Secure: secure, Transport: transport, MaxRetries: 5,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
	})
	return minio.Core{Client: client}, err
}

// readProfile returns the settings of the profile in use, from both AWS files.
func readProfile() (map[string]string, error) {
	home, _ := os.UserHomeDir()
	config := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config"))
	secrets := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials"))
	both, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, SpaceBeforeInlineComment: true}, config, secrets)
	if err != nil { // its text may quote a line with a secret
		return nil, fmt.Errorf("cannot read %s or %s as AWS settings", config, secrets)
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	settings := both.Section("profile " + name).KeysHash()
	maps.Copy(settings, both.Section(name).KeysHash())
	if len(settings) == 0 && name != "default" {
		return nil, fmt.Errorf("AWS_PROFILE is %q, which neither %s nor %s has", name, config, secrets)
	}
	return settings, nil
}

// findCredentials asks a service for a role's keys only where the environment
// names one, so that a missing setting fails at once and sends nothing.
func findCredentials(profile map[string]string) (*credentials.Credentials, error) {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	switch {
	case strings.EqualFold(os.Getenv("AWS_NO_SIGN_REQUEST"), "true"):
		return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
	case isSet("AWS_ACCESS_KEY_ID") && isSet("AWS_SECRET_ACCESS_KEY"):
		return credentials.NewEnvAWS(), nil
	case profile["aws_access_key_id"] != "":
		return credentials.NewStaticV4(profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]), nil
	case slices.ContainsFunc([]string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}, isSet),
		strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false"):
		return credentials.NewIAM(""), nil
	}
	return nil, errors.New("no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE to a profile with keys, " +
		"or AWS_EC2_METADATA_DISABLED=false for the instance's role, or AWS_NO_SIGN_REQUEST=true for a public bucket")
}
