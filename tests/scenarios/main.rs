//! The whole product: the real binary, driven by people against loopback fakes of its peers.
#![cfg(test)]
#![allow(dead_code, unused_imports, unused_macros, reason = "the world serves stories to come")]

mod bad_input;
mod clients;
mod configuration;
mod conversation;
mod dashboard;
mod kills;
mod sign_in;
mod people;
mod story;
mod tools;
mod trust;
mod world;
