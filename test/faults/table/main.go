// Command table totals the reports of fault runs, and prints them as Markdown.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/ordo/ordo/test/faults/history"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: table REPORT.json...")
	}
	total := history.Report{}
	for _, path := range os.Args[1:] {
		var report history.Report
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &report)
		}
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
		for fault, tallies := range report {
			total.Add(fault, tallies)
		}
	}
	total.Print(os.Stdout)
}
