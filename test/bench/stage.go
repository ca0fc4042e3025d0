package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/nic-rollouts/nic-rollouts/test/bench/report"
	"github.com/nic-rollouts/nic-rollouts/test/bench/section"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// A process has one sandbox in its life, so the program runs itself for each stage.
const (
	stageVariable  = "BENCH_STAGE"
	resultVariable = "BENCH_RESULT"
)

// stage is the sections that share one fresh sandbox.
type stage struct {
	setup    section.Setup
	kind     scenario.Kind
	sections []section.Section
}

func (s stage) String() string { return fmt.Sprintf("%s (%s)", s.setup, s.kind) }

func plan(names, kinds []string) ([]stage, error) {
	for _, name := range names {
		if !slices.Contains(section.Names(), name) {
			return nil, fmt.Errorf("there is no section %q; choose from %s", name, strings.Join(section.Names(), ", "))
		}
	}
	var stages []stage
	for _, name := range kinds {
		kind := scenario.Kind(name)
		if !slices.Contains(scenario.Servers, kind) {
			return nil, fmt.Errorf("there is no kind %q; choose from %v", name, scenario.Servers)
		}
		for _, each := range section.All {
			if !slices.Contains(names, each.Name) || kind != scenario.Ingress && !each.EachKind {
				continue
			}
			if last := len(stages) - 1; last < 0 || stages[last].setup != each.Setup || stages[last].kind != kind {
				stages = append(stages, stage{setup: each.Setup, kind: kind})
			}
			last := &stages[len(stages)-1]
			last.sections = append(last.sections, each)
		}
	}
	if len(stages) == 0 {
		return nil, errors.New("these sections run for Ingress alone; add it to -kinds")
	}
	return stages, nil
}

// spawn runs a stage in a child, whose progress goes to standard error.
func spawn(index int) (result report.Result, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	file, err := os.CreateTemp("", "nic-rollouts-bench-")
	if err != nil {
		return result, err
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Env = append(os.Environ(), stageVariable+"="+strconv.Itoa(index), resultVariable+"="+file.Name())
	child.Stdout, child.Stderr = os.Stderr, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	err = errors.Join(child.Run(), json.NewDecoder(file).Decode(&result), file.Close(), os.Remove(file.Name()))
	return result, err
}

// assignment tells a child of spawn its stage, and where to write its result.
func assignment() (index int, file string, inStage bool) {
	index, err := strconv.Atoi(os.Getenv(stageVariable))
	return index, os.Getenv(resultVariable), err == nil
}

// run returns an exit code.
func (s stage) run(sizes section.Sizes, file string) int {
	return sandbox.Run(section.Options(s.kind), func(sb *sandbox.Sandbox) int {
		result, failure := section.Run(context.Background(), sb, s.kind, sizes, s.sections)
		encoded, err := json.Marshal(result)
		if err = errors.Join(failure, err, os.WriteFile(file, encoded, 0o600)); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		return 0
	})
}
