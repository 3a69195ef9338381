// Package apache fetches the real Apache Kafka through Maven, and runs a cluster of it on loopback.
// It needs Java 17 or later and, the first time, Maven.
package apache

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Version is the release that kafsim models.
const Version = "4.4.0"

//go:embed pom.xml
var pom []byte

// Classpath returns the Java class path of Kafka's broker, tools, clients and Streams.
// The first call fetches them into the user's cache directory.
func Classpath(ctx context.Context) (string, error) {
	home, err := cached(ctx, "kafka-"+Version, pom, "-Dkafka.version="+Version)
	if err != nil {
		return "", err
	}
	return classpathOf(home), nil
}

func classpathOf(home string) string {
	return home + string(os.PathListSeparator) + filepath.Join(home, "libs", "*")
}

// cached returns a directory of the cache, with the dependencies of a project below libs.
func cached(ctx context.Context, name string, project []byte, properties ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "kafsim", name)
	if _, err := os.Stat(home); err != nil {
		if err := fetch(ctx, home, project, properties); err != nil {
			return "", fmt.Errorf("fetch %s: %w", name, err)
		}
	}
	return home, nil
}

// fetch fills a scratch directory and renames it, so that home is whole or absent.
func fetch(ctx context.Context, home string, project []byte, properties []string) error {
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(home), "fetching-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // it is gone if all went well
	for name, content := range map[string][]byte{
		"pom.xml":                 project,
		"simplelogger.properties": []byte("org.slf4j.simpleLogger.defaultLogLevel=warn\n"),
	} {
		if err := os.WriteFile(filepath.Join(scratch, name), content, 0o644); err != nil {
			return err
		}
	}
	maven := exec.CommandContext(ctx, "mvn", append(properties, "--batch-mode", "--quiet",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=libs")...)
	maven.Dir = scratch
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("mvn: %w\n%s", err, output)
	}
	if err := os.Rename(scratch, home); err != nil {
		if _, missing := os.Stat(home); missing != nil { // or else another process was quicker
			return err
		}
	}
	return nil
}

// Java prepares a small, quickly starting JVM that has Kafka on its class path.
// The arguments are further JVM options, then a class or a source file, then its own.
func Java(ctx context.Context, arguments ...string) (*exec.Cmd, error) {
	classpath, err := Classpath(ctx)
	if err != nil {
		return nil, err
	}
	return java(ctx, classpath, arguments...), nil
}

func java(ctx context.Context, classpath string, arguments ...string) *exec.Cmd {
	options := []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", classpath}
	command := exec.CommandContext(ctx, "java", append(options, arguments...)...)
	dieWithParent(command)
	return command
}
