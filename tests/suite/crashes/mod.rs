//! Atomic: after a failure, a kill or a power cut, the table is wholly before the run or wholly after it.

mod faults;
mod power_cut;
mod processes;
mod scenarios;
