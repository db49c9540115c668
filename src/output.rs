//! What commands print: lines, tables, JSON and progress.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use comfy_table::{ContentArrangement, Table, presets};
use indicatif::ProgressBar;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Text,
    Json,
}

impl Output {
    /// Prints `data` as JSON, or else as `text` words it.
    pub fn show<T: Serialize>(self, data: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        match self {
            // JSON escapes what a terminal would obey, and a script needs its text whole.
            Self::Json => {
                drop(writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(data)?));
            }
            Self::Text => say(text(data)),
        }
        Ok(())
    }

    /// Reports a change that has no data to show.
    pub fn done(self, message: impl Display) -> Result<()> {
        self.show(&serde_json::json!({ "message": message.to_string() }), |_| message.to_string())
    }
}

/// Prints a line. A reader that has gone, as `head` does, is no fault.
pub fn say(line: impl Display) {
    let _gone = writeln!(std::io::stdout(), "{}", printable(&line));
}

/// Prints a line for the person, apart from the data.
pub fn note(line: impl Display) {
    let _gone = writeln!(std::io::stderr(), "{}", printable(&line));
}

/// A server's words must not be able to drive the terminal.
pub fn printable(text: &impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// Columns that wrap to the terminal's width, or `empty` if there is no row.
pub fn table<const N: usize>(
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(heads.map(str::to_uppercase)).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { empty.to_owned() } else { table.trim_fmt() }
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// Shows a spinner on a terminal until `work` is done.
pub async fn waiting<T>(what: impl Into<String>, work: impl Future<Output = T>) -> T {
    let spinner = ProgressBar::new_spinner().with_message(what.into());
    spinner.enable_steady_tick(Duration::from_millis(100));
    let done = work.await;
    spinner.finish_and_clear();
    done
}
