// Assay proves that the code after a compiler pass refines the code before it,
// or prints a counterexample. Run "assay help" for its commands.
package main

import (
	"os"

	"github.com/assay-tv/assay/internal/cli"
)

func main() { os.Exit(cli.Main()) }
