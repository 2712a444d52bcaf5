// Package sim is a seeded simulation of processes that share a warehouse. It has only tests.
//
// The processes use the public API. Each store call waits for a scheduler, which runs one at a time
// and may fail it, stall its process or crash it. After each snapshot a model reads the table, and
// demands that the call which made the snapshot explains what changed. A seed fixes the schedule,
// the faults, the clock and all ids, so a failure can be replayed.
package sim
