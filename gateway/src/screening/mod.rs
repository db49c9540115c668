//! Judgements on text alone: keys in a message, orders in a result, and what a tool does.

mod effect;
mod keys;
mod planted;
#[cfg(test)]
mod tests;

pub use effect::{Class, Effect, Remark, Runs, classify};
pub use keys::find_keys;
pub use planted::planted_instructions;
