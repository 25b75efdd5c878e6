//! The `skillfile` program as its users meet it.
#![cfg(test)]

mod approve;
mod compile;
mod execute;
mod journal;
mod library;
mod lint;
mod process;
mod serve;
mod store;
mod support;
mod usage;
