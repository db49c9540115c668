//! What commands ask of a person: at a terminal by a prompt, and otherwise from standard input.

use std::io::{BufRead, IsTerminal, Read, Write, stderr, stdin};

use anyhow::{Context, Result, ensure};
use dialoguer::Password;
use vault::Secret;

/// Well above the longest secret that the gateway takes.
const LONGEST_INPUT: u64 = 1 << 20;

pub fn is_terminal() -> bool {
    stdin().is_terminal()
}

/// One line, or `None` at the end of the input.
pub fn line(prompt: &str) -> Result<Option<Secret>> {
    if is_terminal() && !prompt.is_empty() {
        write!(stderr(), "{}: ", crate::output::printable(&prompt))?;
    }
    let mut line = String::new();
    let length = stdin()
        .lock()
        .take(LONGEST_INPUT)
        .read_line(&mut line)
        .context("Cannot read standard input")?;
    Ok((length > 0).then(|| Secret::new(line.trim())))
}

/// As [`line`], with nothing shown of what is typed.
pub fn hidden_line(prompt: &str) -> Result<Option<Secret>> {
    if !is_terminal() {
        return line(prompt);
    }
    let typed = Password::new()
        .with_prompt(crate::output::printable(&prompt))
        .allow_empty_password(true)
        .interact()?;
    Ok(Some(Secret::new(typed)))
}

/// A hidden line at a terminal, and otherwise all of the input.
pub fn secret(prompt: &str) -> Result<Secret> {
    if is_terminal() {
        return hidden_line(prompt).map(Option::unwrap_or_default);
    }
    let mut text = String::new();
    let length = stdin()
        .take(LONGEST_INPUT)
        .read_to_string(&mut text)
        .context("Cannot read standard input")?;
    ensure!(
        (length as u64) < LONGEST_INPUT,
        "Standard input is longer than the limit of 1 MB. Give only the secret."
    );
    Ok(Secret::new(text))
}

/// The next line, for waiting on the person and the gateway at once. A read cannot be
/// cancelled, so it has a thread of its own, which ends with the process.
pub fn next_line() -> tokio::sync::oneshot::Receiver<Secret> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(|| line("").ok().flatten().map(|line| sender.send(line)));
    receiver
}
