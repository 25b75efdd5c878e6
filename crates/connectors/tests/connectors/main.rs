//! The clients against scripted servers on pipes and on loopback.
#![cfg(test)]

mod http;
mod model;
mod stdio;
mod support;
