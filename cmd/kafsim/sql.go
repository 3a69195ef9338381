package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/node/ksql"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/live"
)

type sqlCommand struct {
	control    string
	file       string
	answers    reports.Answers
	properties map[string]string
}

// sqlError is a refusal with the text that it is about.
type sqlError struct {
	origin, text string
	refusal      *ksql.Error
}

func (e *sqlError) Error() string { return e.origin + e.refusal.Error() }

func newSQLCommand() *cobra.Command {
	var s sqlCommand
	command := &cobra.Command{
		Use:   "sql [STATEMENTS]",
		Short: "Run KSQL statements on the cluster of a running `kafsim serve`",
		Long: `Run KSQL statements on the cluster of a running ` + "`kafsim serve`" + `.

They come from the argument, from --file or from standard input; a terminal gets a prompt.
The first that fails ends the rest. Streams, tables and their queries last as long as the
server. Ctrl-C ends a push query.

To test a script under faults, use ` + "`kafsim run ksql --set workload.sql=FILE`" + `.`,
		Example: `  kafsim sql --file shop.sql
  kafsim sql 'SELECT * FROM totals'
  kafsim sql --json "SET 'auto.offset.reset' = 'earliest'; SELECT * FROM totals EMIT CHANGES"`,
		RunE: s.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.VarP(once{&s.file}, "file", "f", "read the statements from `FILE`")
	flags.Var(once{&s.control}, "control", "the `HOST:PORT` that serve printed (default $KAFSIM_CONTROL, or "+defaultControl+")")
	flags.BoolVar(&s.answers.JSON, "json", false, "write each row as a JSON object on a line, and all else to stderr")
	return command
}

func (s *sqlCommand) run(_ *cobra.Command, arguments []string) error {
	s.control = cmp.Or(s.control, os.Getenv("KAFSIM_CONTROL"), defaultControl)
	s.answers.Rows, s.answers.Notes = terminal(os.Stdout), terminal(os.Stderr)
	switch {
	case len(arguments) > 1:
		return errors.New("put the statements in quotes, so that they are one argument")
	case len(arguments) == 1 && s.file != "":
		return errors.New("give either statements or --file")
	case len(arguments) == 1 && strings.HasSuffix(arguments[0], ".sql"):
		return errors.New("that looks like the name of a file: give it with --file")
	case len(arguments) == 1:
		return s.execute("", arguments[0])
	case s.file != "" && s.file != "-":
		statements, err := text.ReadFile(s.file, live.SQLSizeMax)
		if err != nil {
			return err
		}
		return s.execute(s.file+": ", statements)
	case term.IsTerminal(int(os.Stdin.Fd())):
		return s.converse()
	}
	statements, err := readPiped()
	if err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	return s.execute("", statements)
}

func readPiped() (string, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, live.SQLSizeMax+1))
	if err != nil {
		return "", err
	} else if len(data) > live.SQLSizeMax {
		return "", fmt.Errorf("too much text: the limit is %d bytes", live.SQLSizeMax)
	}
	return text.Decode(data)
}

// execute takes Ctrl-C for the proper end of a push query, and for a failure of anything else.
func (s *sqlCommand) execute(origin, statements string) error {
	if strings.TrimSpace(statements) == "" {
		return errors.New(origin + "there is no statement")
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()
	var writeError error
	pushing := false
	err := live.Remote(s.control).Execute(ctx, live.SQL{Text: statements, Properties: s.properties}, func(reply ksql.Reply) {
		if reply.Properties != nil {
			s.properties = reply.Properties
		}
		if reply.Columns != nil || reply.Message != "" {
			pushing = reply.Push
		}
		if writeError = s.answers.Take(reply); writeError != nil {
			cancel()
		}
	})
	refusal, isRefusal := errors.AsType[*ksql.Error](err)
	switch writeError = cmp.Or(writeError, s.answers.Flush()); {
	case writeError != nil:
		return writeError
	case isRefusal:
		return &sqlError{origin, statements, refusal}
	case ctx.Err() != nil && pushing:
		return nil
	case ctx.Err() != nil:
		return errors.New("interrupted: the statement that was running may still take effect")
	}
	return err
}

// converse prompts for statements until Ctrl-D or exit.
func (s *sqlCommand) converse() error {
	if _, err := live.Remote(s.control).Status(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "End a statement with a semicolon. Ctrl-C ends a push query, and Ctrl-D leaves.")
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	for {
		statements, err := readStatements(editor)
		if word := strings.ToLower(strings.Trim(statements, "; \n")); errors.Is(err, io.EOF) || word == "exit" || word == "quit" {
			return nil
		} else if err != nil {
			return err
		} else if word == "" {
			continue
		}
		if err := s.execute("", statements); err != nil {
			complain(err)
		}
	}
}

// readStatements has the terminal raw only while it reads, so that Ctrl-C can interrupt a query.
func readStatements(editor *term.Terminal) (statements string, err error) {
	input := int(os.Stdin.Fd())
	before, err := term.MakeRaw(input)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(input, before)) }()
	if width, height, err := term.GetSize(input); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // if it cannot write, neither can ReadLine
	}
	for editor.SetPrompt("ksql> "); ; editor.SetPrompt("    > ") {
		line, err := editor.ReadLine()
		isCommand := statements == "" && (strings.EqualFold(line, "exit") || strings.EqualFold(line, "quit"))
		if statements += line + "\n"; err != nil || isCommand || ksql.IsComplete(statements) {
			return statements, err
		}
	}
}
