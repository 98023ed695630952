package cluster

import "testing"

// NeverBroadcast makes every join shuffle, for the rest of a test.
func NeverBroadcast(t *testing.T) {
	before := maxBroadcast
	maxBroadcast = -1
	t.Cleanup(func() { maxBroadcast = before })
}
