//! End-to-end tests of the `sand` command: a module for each subcommand.

mod connect;
mod cv;
mod data;
mod generate;
mod initial_models;
mod output_kinds;
mod parker;
mod released_checkpoints;
mod released_files;
mod run;
mod scale;
mod scores;
mod scratch;
mod split;
mod sweep;
mod test_models;
mod train;
mod vectors;
mod verdict;
