// Package pluginflags declares the plugin's settings, for the plugin and for the check of its installation.
package pluginflags

import (
	"cmp"
	"flag"
)

// The variables that give the flags their defaults.
const (
	namespaceVariable = "NIC_ROLLOUTS_NAMESPACE"
	logLevelVariable  = "NIC_ROLLOUTS_LOG_LEVEL"
)

// Settings are the values of the flags. An empty Namespace stands for all.
type Settings struct{ Namespace, LogLevel string }

// Declare adds the flags to a set, whose Parse then fills the Settings.
func Declare(flags *flag.FlagSet, getenv func(name string) string) *Settings {
	var s Settings
	flags.StringVar(&s.Namespace, "namespace", getenv(namespaceVariable),
		"watch journals in this namespace only, for an Argo that runs with --namespaced ($"+namespaceVariable+")")
	flags.StringVar(&s.LogLevel, "log-level", cmp.Or(getenv(logLevelVariable), "info"),
		"debug, info, warn or error ($"+logLevelVariable+")")
	return &s
}
