// Package bit turns a condition into a number, for kernels that cannot afford a mispredicted branch and for
// languages whose truth is 1.
package bit

// Of is 1 if the condition holds, else 0. It compiles to no branch.
func Of(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
