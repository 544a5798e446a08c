// Package faults tries to break the product's promises. Buyers order, retry, void and cancel against
// real instances while faults are injected; afterwards, all that they were told is held against all
// that is stored. The Galera and Vitess tests run the same rig on their clusters.
//
// It runs on Linux. docs/guarantees.md says how to start a long run.
package faults
