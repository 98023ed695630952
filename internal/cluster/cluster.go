// Package cluster spreads a bound graph over many processes.
//
// The planner cuts the graph into fragments where a stage needs its rows by key.
// A fragment is a small graph of its own that every task runs on its share of the
// rows, with the same engine and stages as a local run. Task i's rows come before
// task i+1's, and each cut keeps or restores that order, so the answer is the
// local one.
//
// Rows travel between tasks as opaque frames, which the [Cluster] shuffles. Rows
// for the driver, and small inputs that every task needs, are stored in a shared
// folder instead. There each attempt has a folder that it renames when it is
// done, so a task counts once however often it runs. A task's share of a target
// is in that folder too, from where the driver collects it.
//
// What cannot be distributed stays on the driver. To the driver's engine a
// fragment is one more node, so the ordinary schedule orders all the work, and
// the ordinary commit makes it whole.
package cluster

import "context"

// Cluster runs tasks, retries them and shuffles their frames. It is safe for concurrent use.
//
// A task is a process that reads the task's number and the size of the job's Spec
// (each 8 bytes, little-endian), the Spec, and its frames in any order. It then
// writes frames. A frame is a 4-byte channel, a 4-byte task that it is for, an
// 8-byte sequence number and an 8-byte size, and then that many bytes.
type Cluster interface {
	// Tasks returns how many tasks each job should have, for sources of that size.
	Tasks(bytes int64) int
	// WorkDir is a folder that the driver and all tasks can write to.
	WorkDir() string
	// Run runs every task of a job, unless it is lazy.
	Run(ctx context.Context, job Job) error
	// Release forgets the frames of jobs.
	Release(jobs []string)
}

// Job is the tasks of one fragment.
type Job struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Tasks int    `json:"tasks"`
	Spec  []byte `json:"spec"`
	// Dir is the working directory of the tasks.
	Dir    string  `json:"dir"`
	Inputs []Input `json:"inputs"`
	// Lazy says that the job runs only as part of the one job that reads its frames.
	Lazy bool `json:"lazy"`
	// Keep says that later jobs read its frames.
	Keep bool `json:"keep"`
}

// Input is the frames of one channel of an earlier job.
type Input struct {
	Job     string `json:"job"`
	Channel int    `json:"channel"`
	// Local says that each frame is for the task of the same number.
	Local bool `json:"local"`
}

// Settings are those of a run that also hold in its tasks.
type Settings struct {
	Memory    int64
	BatchRows int
}
