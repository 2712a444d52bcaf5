// Command tarn loads, upserts and scans Apache Paimon tables. Run "tarn --help" to begin.
package main

import (
	"os"
	_ "time/tzdata" // so that TZ means the same on a machine without zone files

	"github.com/tarnlake/tarn/internal/cli"
)

func main() { os.Exit(cli.Main()) }
