// Package child makes the processes that a run starts end with it, even if it
// is killed. Only Linux has a way to; elsewhere its functions just start them.
package child
