// Command tarn loads, upserts and scans Apache Paimon tables. Run "tarn --help" to begin.
package main

import (
	"os"

	"github.com/tarnlake/tarn/internal/cli"
)

func main() { os.Exit(cli.Main()) }
