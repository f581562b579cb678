// Ordo issues business numbers and holds locks, from a shell or as an HTTP service.
// Run "ordo help", or see docs/command.md.
package main

import (
	"os"
	_ "time/tzdata" // zones work on a machine that has no zone files

	"github.com/ordo/ordo/internal/cli"
)

func main() { os.Exit(cli.Main()) }
