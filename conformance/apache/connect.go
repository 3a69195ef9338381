package apache

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The newest MirrorMaker and file connectors that could be fetched. They are older than Version.
const (
	MirrorVersion = "4.3.2"
	FileVersion   = "4.3.1"
)

//go:embed connect.xml
var connectPOM []byte

func connectHome(ctx context.Context) (string, error) {
	return cached(ctx, "connect-"+MirrorVersion+"-"+FileVersion, connectPOM, "-Dkafka.version="+MirrorVersion, "-Dfile.version="+FileVersion)
}

// ConnectWorker prepares a worker of Version in distributed mode, with the file connectors.
func ConnectWorker(ctx context.Context, properties string) (*exec.Cmd, error) {
	classpath, err := Classpath(ctx)
	if err != nil {
		return nil, err
	}
	home, err := connectHome(ctx)
	if err != nil {
		return nil, err
	}
	// The connectors ask a class that has since moved for their version. The older clients come last, so they lend only what the newer lack.
	paths := []string{classpath, filepath.Join(home, "libs", "connect-file-"+FileVersion+".jar"), filepath.Join(home, "libs", "kafka-clients-"+MirrorVersion+".jar")}
	return java(ctx, strings.Join(paths, string(os.PathListSeparator)), "org.apache.kafka.connect.cli.ConnectDistributed", properties), nil
}

// MirrorMaker prepares a dedicated node, all of which is of MirrorVersion.
func MirrorMaker(ctx context.Context, properties string) (*exec.Cmd, error) {
	home, err := connectHome(ctx)
	if err != nil {
		return nil, err
	}
	return java(ctx, classpathOf(home), "org.apache.kafka.connect.mirror.MirrorMaker", properties), nil
}
