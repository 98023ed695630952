package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/spark"
)

// sparkFlags are the flags of run that send a flow to Spark.
type sparkFlags struct {
	config spark.Config
	conf   []string
}

func (s *sparkFlags) addSparkFlags(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&s.config.Master, "spark", "", "run on the Spark cluster with this `master`, such as spark://host:7077")
	set.StringArrayVar(&s.conf, "spark-conf", nil, "a setting for Spark, as `key=value`")
	set.StringVar(&s.config.WorkDir, "spark-work-dir", "", "a `folder` that all executors share (default: the working directory)")
	set.StringVar(&s.config.Binary, "spark-binary", "", "this `program` built for the executors' platform")
	set.IntVar(&s.config.Tasks, "spark-tasks", 0, "give each part of the flow `N` tasks (default: by cores and size)")
}

// connect returns nil if the run is local.
func (s *sparkFlags) connect(cmd *cobra.Command, f *flow.Flow, options []runtime.Option) (*spark.Session, error) {
	if c := s.config; c.Master == "" {
		if c.WorkDir != "" || c.Binary != "" || c.Tasks != 0 || s.conf != nil {
			return nil, invalid(errors.New("the --spark-... flags need --spark MASTER"))
		}
		return nil, nil
	}
	s.config.Conf = map[string]string{}
	for _, setting := range s.conf {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, invalid(fmt.Errorf("--spark-conf %s: want key=value", setting))
		}
		s.config.Conf[name] = value
	}
	if f != nil { // Spark is slow to start, so mistakes come first
		if err := runtime.Validate(f, options...); err != nil {
			return nil, err
		}
	}
	return spark.Connect(cmd.Context(), s.config)
}
