// Command bench runs the benchmarks and the demo. docs/benchmarks.md gives their methods.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/planwright/planwright/bench/advice"
	"github.com/planwright/planwright/bench/auto"
	"github.com/planwright/planwright/bench/calibrate"
	"github.com/planwright/planwright/bench/demo"
	"github.com/planwright/planwright/bench/estimates"
	"github.com/planwright/planwright/bench/fleet"
	"github.com/planwright/planwright/bench/gain"
	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/limits"
	"github.com/planwright/planwright/bench/overhead"
	"github.com/planwright/planwright/bench/shadow"
	"github.com/planwright/planwright/bench/soak"
	"github.com/planwright/planwright/bench/tenants"
	"github.com/planwright/planwright/bench/tracing"
)

// Each command defines its flags, and returns what to run once they are parsed.
var commands = map[string]func(*flag.FlagSet) harness.Run{
	"advice": advice.Command, "auto": auto.Command, "calibrate": calibrate.Command, "demo": demo.Command, "estimates": estimates.Command,
	"fleet": fleet.Command, "fleet-soak": fleet.SoakCommand,
	"gain": gain.Command, "limits": limits.Command, "overhead": overhead.Command, "shadow": shadow.Command,
	"soak": soak.Command, "tenants": tenants.Command, "tracing": tracing.Command,
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: bench COMMAND [-help] [FLAGS], with one of", slices.Sorted(maps.Keys(commands)))
		os.Exit(2)
	}
	flags := flag.NewFlagSet(os.Args[1], flag.ExitOnError)
	run := commands[flags.Name()](flags)
	_ = flags.Parse(os.Args[2:]) // It exits on an error.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var site harness.Site
	err := run(ctx, &site)
	site.Close()
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", flags.Name(), err)
		os.Exit(1)
	}
}
