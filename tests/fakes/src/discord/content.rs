//! A bot's message on Discord: its limits, and how a client shows its markdown.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::chat::request::{Outcome, Refusal, is_web_address, list, require, sized};
use crate::chat::world::World;
use crate::chat::{Button, Seen};

const SUPPRESS_EMBEDS: u64 = 1 << 2;
const LINK_STYLE: u64 = 5;

/// Each named group is shown as it stands. The rest of a match is markup, and vanishes.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let rules = [
        r"\\(?<escaped>[^0-9A-Za-z\s])",
        r"```(?:[\w+\#.-]+\n)?\n?(?<block>(?s:.+?))\n?```",
        r"``\ ?(?<wide>(?s:.+?))\ ?``",
        r"`(?<code>[^`]+)`",
        r"\[(?<label>[^\[\]]+)\]\(<?(?<target>https?://[^\s<>)]+)>?\)",
        r"<(?<quiet>https?://[^\s>]+)>",
        r"(?<bare>https?://[^\s<]+)",
        r"<[@\#][!&]?\d+>|\*|~~|\|\||__|\b_|_\b",
        r"(?m:^(?:>|\#{1,3}|-\#)\ )",
    ];
    Regex::new(&rules.join("|")).unwrap()
});

pub fn has_flag(json: &Value, flag: u64) -> bool {
    json["flags"].as_u64().is_some_and(|flags| flags & flag != 0)
}

pub fn read(world: &World, json: &Value) -> Outcome<Seen> {
    require(has_flag(json, SUPPRESS_EMBEDS), "link previews are on")?;
    let mentions = &json["allowed_mentions"];
    let nobody = ["parse", "users", "roles"].iter().all(|kind| list(&mentions[kind]).is_empty());
    require(mentions.is_object() && nobody, "mentions are on")?;

    let mut seen = shown(sized(json, "content", 0..=2000)?);
    let rows = list(&json["components"]);
    require(rows.len() <= 5, "components: at most 5 rows")?;
    for row in rows.iter().map(|row| list(&row["components"])) {
        require((1..=5).contains(&row.len()), "components: a row holds 1 to 5 buttons")?;
        for json in row {
            let button = button(world, json)?;
            let repeated =
                seen.buttons.iter().any(|it| it.data.is_some() && it.data == button.data);
            require(!repeated, "components: custom_id cannot be duplicated")?;
            seen.buttons.push(button);
        }
    }
    Ok(seen)
}

fn button(world: &World, json: &Value) -> Outcome<Button> {
    let label = sized(json, "label", 1..=80)?;
    if json["style"] != LINK_STYLE {
        return Ok(Button { label, url: None, data: Some(sized(json, "custom_id", 1..=100)?) });
    }
    if world.faults.no_link_buttons {
        return Err(Refusal::Denied(400, 50035, "Invalid Form Body"));
    }
    let url = sized(json, "url", 1..=512)?;
    require(is_web_address(&url), "url: not a well formed URL")?;
    Ok(Button { label, url: Some(url), data: None })
}

fn shown(markup: String) -> Seen {
    let mut links = Vec::new();
    let text = MARKUP.replace_all(&markup, |found: &Captures| {
        if let Some(target) = found.name("target") {
            if !is_web_address(target.as_str()) {
                return found[0].to_owned();
            }
            links.push((found["label"].to_owned(), target.as_str().to_owned()));
        }
        found.iter().skip(1).flatten().next().map_or("", |kept| kept.as_str()).to_owned()
    });
    Seen { text: text.replace('\u{200b}', ""), links, markup, ..Seen::default() }
}
