// Penstock runs, checks and inspects batch data flows. It only calls the SDK, so
// whatever it does a Go program can do too. Run "penstock help" for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime/spark"
)

// The exit statuses.
const (
	exitDone    = 0
	exitFailed  = 1
	exitInvalid = 2
)

func main() {
	spark.Serve()
	os.Exit(execute())
}

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	// A closed pipe becomes a write error, so that the run cleans up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	began := false
	root := &cobra.Command{
		Use:           "penstock",
		Short:         "Run batch data flows",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			began = err == nil
			return err
		},
	}
	root.AddCommand(
		runCommand(), validateCommand(), evalCommand(), inferCommand(), datadefCommand(), importCommand(), exportCommand(),
		codegenCommand(), graphCommand(), stagesCommand(), jsonSchemaCommand(),
	)
	root.InitDefaultCompletionCmd()
	for _, group := range root.Commands() {
		if group.HasSubCommands() {
			// Only a command that runs has its arguments checked, and so refuses a misspelt subcommand.
			group.Args, group.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	fmt.Fprintln(os.Stderr, err)
	if !began {
		if command.HasParent() && !command.HasSubCommands() {
			fmt.Fprintln(os.Stderr, "Usage:", command.UseLine())
		}
		fmt.Fprintf(os.Stderr, "Run '%s --help' for more.\n", command.CommandPath())
		return exitInvalid
	}
	return exitStatus(err)
}

// version is the one that the Go toolchain stamps on the binary.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func exitStatus(err error) int {
	var own interface{ ExitCode() int }
	if errors.As(err, &own) && own.ExitCode() > 0 {
		return own.ExitCode()
	}
	if _, ok := errors.AsType[flow.Mistakes](err); ok {
		return exitInvalid
	}
	return exitFailed
}

// invalidError marks the fault of the call itself, such as a flow file that is not there.
type invalidError struct{ error }

func (e invalidError) Unwrap() error { return e.error }
func (invalidError) ExitCode() int   { return exitInvalid }

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}
