//! Sees through the commands that only stand in for something else: `cmd /c` and `mcp-remote`.

use std::collections::BTreeMap;

use directory::Transport;

use crate::config::ServerTable;

const RUNNERS: [&str; 5] = ["npx", "bunx", "pnpx", "pnpm", "mcp-remote"];

pub(super) fn unwrap(mut server: ServerTable, notes: &mut Vec<String>) -> ServerTable {
    let Some(command) = server.command.take() else { return server };
    // Cursor takes a whole command line here. A path may have spaces of its own.
    let is_line = !command.contains(['"', '\''])
        && command.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\']));
    let mut words = if is_line {
        command.split_whitespace().map(String::from).collect()
    } else {
        vec![command]
    };
    words.extend(server.args.take().unwrap_or_default());
    if matches!(words.as_slice(), [shell, flag, _, ..] if program(shell) == "cmd" && flag.eq_ignore_ascii_case("/c"))
    {
        words.drain(..2);
    }
    let bridge =
        words.iter().position(|word| program(word).split('@').next() == Some("mcp-remote"));
    match bridge {
        Some(at) if RUNNERS.contains(&program(&words[0]).as_str()) => {
            remote(server, &words[at + 1..], notes)
        }
        _ => {
            let mut words = words.into_iter();
            let (command, args) = (words.next(), words.collect::<Vec<_>>());
            ServerTable { command, args: Some(args).filter(|args| !args.is_empty()), ..server }
        }
    }
}

/// A program's name without its folder and its Windows ending.
fn program(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

fn remote(mut server: ServerTable, args: &[String], notes: &mut Vec<String>) -> ServerTable {
    let env = server.env.take().unwrap_or_default();
    let mut unused: BTreeMap<_, _> = env.iter().collect();
    // The bridge fills `${NAME}` from its own environment.
    let mut fill = |text: &str| {
        env.iter().fold(text.to_owned(), |text, (name, value)| {
            let reference = format!("${{{name}}}");
            if text.contains(&reference) {
                unused.remove(name);
            }
            text.replace(&reference, value)
        })
    };
    server.transport = None;
    let mut args = args.iter().peekable();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--header" => match args.next().and_then(|header| header.split_once(':')) {
                Some((name, value)) => {
                    server
                        .headers
                        .get_or_insert_default()
                        .insert(name.trim().into(), fill(value.trim()));
                }
                None => notes.push("A `--header` without a colon was not carried over.".into()),
            },
            "--transport" => {
                let is_sse = args.next().is_some_and(|way| way.starts_with("sse"));
                server.transport = is_sse.then_some(Transport::Sse);
            }
            "--allow-http" | "--debug" | "--silent" | "-y" => {}
            option if option.starts_with('-') => {
                if server.url.is_some() {
                    args.next_if(|value| !value.starts_with('-'));
                }
                let option = option.split('=').next().unwrap_or_default();
                notes.push(format!(
                    "mcp-remote's `{}` was not carried over.",
                    crate::prose::label(option)
                ));
            }
            url if server.url.is_none() && url.starts_with(['h', '$']) => {
                server.url = Some(fill(url));
            }
            // The port of the bridge's own OAuth callback.
            _ => {}
        }
    }
    notes.extend(
        unused
            .keys()
            .map(|name| format!("`env.{}` was not carried over.", crate::prose::label(name))),
    );
    server
}
