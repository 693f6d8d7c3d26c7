package main

import (
	"log/slog"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/worker"
)

func alertsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "alerts", Short: "List the alerts that are firing, or watch for them", Args: cobra.NoArgs}
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		alerts, err := a.Alerts(cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, alerts, func(t *table) {
			if alerts.Checked.IsZero() {
				t.row("No monitor has run: start one with 'baton alerts watch'.")
				return
			}
			alertRows(t, alerts.Monitors)
		})
	})
	cmd.AddCommand(alertsWatchCommand(), alertsDismissCommand(), &cobra.Command{
		Use: "check FILE", Short: "Check a file of rules", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := monitor.LoadRules(args[0])
			if err != nil {
				return err
			}
			return show(cmd, rules, func(t *table) { t.row(args[0] + ": " + wording.Plural(len(rules), "rule")) })
		},
	})
	return cmd
}

func alertRows(t *table, monitors []admin.Monitor) {
	t.row("MONITOR", "RULE", "LEVEL", "FIRED", "MESSAGE")
	for _, m := range monitors {
		for _, alert := range m.Firing {
			level := alert.Level
			if m.Stopped {
				level = "stale"
			} else if alert.Paused {
				level = "paused"
			}
			t.row(m.Name, alert.Rule, level, alert.Fired, alert.Message)
		}
	}
	t.row()
	for _, m := range monitors {
		note := ""
		if m.Stopped {
			note = " It has stopped: start it, or run baton alerts dismiss " + shellWord(m.Name)
		}
		t.row("Monitor " + m.Name + " last checked " + spell(m.Checked) + "." + note)
	}
}

func alertsDismissCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "dismiss NAME", Short: "Forget a monitor or an autoscaler that is retired", Args: cobra.ExactArgs(1)}
	pool := cmd.Flags().Bool("pool", false, "the name is that of an autoscaler's pool")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		dismiss := a.DismissMonitor
		if *pool {
			dismiss = a.DismissPool
		}
		if err := dismiss(cmd.Context(), args[0]); err != nil {
			return err
		}
		return show(cmd, map[string]string{"dismissed": args[0]}, func(t *table) { t.row("dismissed " + args[0]) })
	})
	return cmd
}

func alertsWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "watch", Short: "Check rules until stopped, apart from the workers", Args: cobra.NoArgs,
		Long: "Check rules until stopped, apart from the workers.\n\nAlerts go to standard error, to the URL in BATON_WEBHOOK_URL as JSON, and to the Slack webhook in BATON_SLACK_URL.",
	}
	var m monitor.Monitor
	file := cmd.Flags().String("rules", "", "a YAML `file` of rules (default one for each condition but run_time)")
	cmd.Flags().StringVar(&m.Name, "name", "default", "the monitor's name; of the processes that share one, one acts at a time")
	cmd.Flags().DurationVar(&m.Every, "every", 0, "the time between checks (default 5s)")
	cmd.RunE = connected(func(cmd *cobra.Command, client *worker.Client, _ []string) (err error) {
		if *file != "" {
			if m.Rules, err = monitor.LoadRules(*file); err != nil {
				return err
			}
		}
		m.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		m.Notifiers = []monitor.Notifier{monitor.Log(m.Logger)}
		// These URLs are secrets, which flags would show to every user of the machine.
		for _, hook := range []struct {
			variable string
			notifier func(string) monitor.Notifier
		}{{"BATON_WEBHOOK_URL", monitor.Webhook}, {"BATON_SLACK_URL", monitor.Slack}} {
			if address := os.Getenv(hook.variable); address != "" {
				if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
					return usagef("%s is not an http or https URL", hook.variable)
				}
				m.Notifiers = append(m.Notifiers, hook.notifier(address))
			}
		}
		m.Logger.Info("watching", "monitor", m.Name, "webhooks", len(m.Notifiers)-1)
		return m.Watch(cmd.Context(), client)
	})
	return cmd
}
