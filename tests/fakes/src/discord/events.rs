//! The objects that Discord sends a bot which has no privileged intent.

use serde_json::{Value, json};

use crate::chat::world::{Act, BOT, Kind, World};

const GUILD: &str = "900";
const TIME: &str = "2027-01-15T08:00:00Z";

pub fn addressed(text: &str) -> String {
    format!("<@{BOT}> {text}")
}

/// The native command that `text` spells, if the menu has one that takes it.
pub fn command(world: &World, text: &str) -> Option<Act> {
    let (name, argument) = text[1..].split_once(' ').unwrap_or((&text[1..], ""));
    let known = world.menu.iter().flatten().find(|command| command.name == name)?;
    (argument.is_empty() || known.option.is_some())
        .then(|| Act::Command { command: name.into(), argument: argument.into() })
}

pub fn dispatch(world: &World, id: u64, sender: u64, act: &Act) -> Value {
    let room = world.interactions[&id].room;
    let (name, mut data) = match act {
        Act::Post(posted) => ("MESSAGE_CREATE", message(world, *posted)),
        Act::Edit(edited) => ("MESSAGE_UPDATE", message(world, *edited)),
        _ => ("INTERACTION_CREATE", interaction(world, id, sender, act)),
    };
    if !world.is_private(room) {
        data["guild_id"] = GUILD.into();
    }
    json!({"t": name, "d": data})
}

pub fn user(world: &World, id: u64) -> Value {
    let (name, bot) = (&world.users[&id], world.bots.contains(&id));
    json!({"id": id.to_string(), "username": name, "discriminator": "0", "avatar": null, "bot": bot})
}

pub fn message(world: &World, id: u64) -> Value {
    let (author, seen) = (world.messages[&id].author, &world.messages[&id].seen);
    let quoted = world.messages[&id].quoted;
    let mentioned =
        seen.text.contains(&format!("<@{BOT}>")) || quoted.is_some_and(|id| world.is_bots(id));
    // Without the Message Content intent, the bot is not shown what others say among themselves.
    let readable = mentioned || author == BOT || world.is_private(seen.room);
    let content = if author == BOT { &seen.markup } else { &seen.text };
    let url = format!("{}/attachments/{id}", world.origin);
    let attachments = seen.files.iter().filter(|_| readable).map(|file| {
        json!({
            "id": seen.id, "filename": file.name, "content_type": file.media_type,
            "size": file.bytes.len(), "url": url, "proxy_url": url,
        })
    });
    json!({
        "id": seen.id, "channel_id": seen.room.to_string(), "author": user(world, author),
        "type": if quoted.is_some() { 19 } else { 0 },
        "content": if readable { content } else { "" },
        "attachments": attachments.collect::<Value>(),
        "mentions": mentioned.then(|| user(world, BOT)).as_slice(),
        "referenced_message": quoted.map(|quoted| message(world, quoted)),
        "timestamp": TIME,
        "edited_timestamp": (seen.edits > 0).then(|| format!("2027-01-15T08:01:00.{:03}Z", seen.edits % 1000)),
        "tts": false, "pinned": false, "mention_everyone": false, "mention_roles": [], "embeds": [],
    })
}

fn interaction(world: &World, id: u64, sender: u64, act: &Act) -> Value {
    let (kind, data, source) = match act {
        Act::Command { command, argument } => (2, invocation(world, command, argument, act), None),
        Act::Complete { command, typed } => (4, invocation(world, command, typed, act), None),
        Act::Tap { message, data } => {
            (3, json!({"custom_id": data, "component_type": 2}), Some(*message))
        }
        Act::Submit(modal) => {
            let rows = modal.fields.iter().map(|(name, _, value)| {
                json!({"type": 1, "components": [{"type": 4, "custom_id": name, "value": value}]})
            });
            let data = json!({"custom_id": modal.data, "components": rows.collect::<Value>()});
            (5, data, modal.source)
        }
        Act::Post(_) | Act::Edit(_) => unreachable!("a message is no interaction"),
    };
    let room = world.interactions[&id].room;
    let channel_type = match world.rooms[&room].kind {
        Kind::Group => 0,
        Kind::Private(_) => 1,
        Kind::Thread(_) => 11,
    };
    let mut json = json!({
        "id": id.to_string(), "application_id": BOT.to_string(), "type": kind, "data": data,
        "token": format!("interaction-{id}"), "version": 1, "locale": "en-GB", "entitlements": [],
        "channel_id": room.to_string(), "channel": {"id": room.to_string(), "type": channel_type},
        "attachment_size_limit": super::LARGEST_UPLOAD,
    });
    if let Some(source) = source {
        json["message"] = message(world, source);
    }
    if world.is_private(room) {
        json["user"] = user(world, sender);
    } else {
        json["member"] = json!({
            "user": user(world, sender), "roles": [], "joined_at": TIME,
            "deaf": false, "mute": false, "flags": 0,
        });
    }
    json
}

fn invocation(world: &World, name: &str, value: &str, act: &Act) -> Value {
    let command = world.menu.iter().flatten().find(|command| command.name == name);
    let defined = command.and_then(|command| command.option.as_ref()).unwrap_or(&Value::Null);
    let mut option = json!({"name": defined["name"], "type": 3, "value": value});
    let focused = matches!(act, Act::Complete { .. });
    if focused {
        assert_eq!(defined["autocomplete"], true, "/{name} has no argument that completes");
        option["focused"] = true.into();
    }
    let option = (focused || !value.is_empty()).then_some(option);
    json!({"id": "800", "name": name, "type": 1, "options": option.as_slice()})
}
