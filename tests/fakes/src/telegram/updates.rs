//! The objects that Telegram sends a bot.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::chat::world::{Act, BOT, Kind, World};
use crate::chat::{BOT_NAME, Seen};

const DATE: u64 = 1_800_000_000;

static ENTITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|\s)(/\w+(?:@\w+)?|@\w+)").unwrap());

/// How a client addresses the bot in a group.
pub fn addressed(text: &str) -> String {
    let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    if first.starts_with('/') {
        format!("{first}@{BOT_NAME}{rest}")
    } else {
        format!("@{BOT_NAME} {text}")
    }
}

pub fn update(world: &World, id: u64, sender: u64, act: &Act) -> Value {
    match act {
        Act::Post(posted) => json!({"update_id": id, "message": with_reply(world, *posted)}),
        Act::Edit(edited) => json!({"update_id": id, "edited_message": with_reply(world, *edited)}),
        Act::Tap { message: tapped, data } => json!({"update_id": id, "callback_query": {
            "id": id.to_string(), "from": user(world, sender), "chat_instance": "1",
            "message": message(world, *tapped), "data": data,
        }}),
        other => panic!("Telegram has nothing like {other:?}"),
    }
}

pub fn me(world: &World) -> Value {
    let mut me = user(world, BOT);
    me["username"] = BOT_NAME.into();
    me["can_join_groups"] = true.into();
    for ability in ["can_read_all_group_messages", "supports_inline_queries", "has_main_web_app"] {
        me[ability] = false.into();
    }
    me
}

fn user(world: &World, id: u64) -> Value {
    json!({"id": id, "is_bot": world.bots.contains(&id), "first_name": world.users[&id]})
}

/// A private chat has its user's id, and a topic has its group's.
pub fn chat_id(world: &World, room: u64) -> i64 {
    match world.rooms[&room].kind {
        Kind::Private(user) => user.cast_signed(),
        _ => -1_000_000_000_000 - world.parent(room).cast_signed(),
    }
}

fn chat(world: &World, room: u64) -> Value {
    let (id, name) = (chat_id(world, room), &world.rooms[&world.parent(room)].name);
    if world.is_private(room) {
        json!({"id": id, "type": "private", "first_name": name})
    } else {
        json!({"id": id, "type": "supergroup", "title": name})
    }
}

/// A reply outside any topic has a thread id too, and a message in a topic "replies" to its start.
fn with_reply(world: &World, id: u64) -> Value {
    let (mut json, room) = (message(world, id), world.messages[&id].seen.room);
    match (world.messages[&id].quoted, world.rooms[&room].kind) {
        (Some(quoted), kind) => {
            json["reply_to_message"] = message(world, quoted);
            if kind == Kind::Group {
                json["message_thread_id"] = quoted.into();
            }
        }
        (None, Kind::Thread(_)) => {
            json["reply_to_message"] = json!({
                "message_id": room, "message_thread_id": room, "date": DATE,
                "chat": chat(world, room), "from": user(world, BOT), "is_topic_message": true,
                "forum_topic_created": {"name": world.rooms[&room].name, "icon_color": 7_322_096},
            });
        }
        (None, _) => {}
    }
    json
}

pub fn message(world: &World, id: u64) -> Value {
    let (author, seen) = (world.messages[&id].author, &world.messages[&id].seen);
    let mut json = json!({
        "message_id": id, "date": DATE, "chat": chat(world, seen.room), "from": user(world, author),
    });
    if author != BOT && world.bots.contains(&author) && !world.is_private(seen.room) {
        json["sender_chat"] = chat(world, seen.room);
    }
    if let Kind::Thread(_) = world.rooms[&seen.room].kind {
        json["message_thread_id"] = seen.room.into();
        json["is_topic_message"] = true.into();
    }
    if seen.edits > 0 {
        json["edit_date"] = DATE.into();
    }
    let mut keys = ("text", "entities");
    if !seen.files.is_empty() {
        keys = ("caption", "caption_entities");
        let (key, media) = media(seen);
        json[key] = media;
    }
    if !seen.text.is_empty() {
        json[keys.0] = seen.text.clone().into();
        json[keys.1] = entities(&seen.text);
    }
    json
}

fn entities(text: &str) -> Value {
    let units = |text: &str| text.encode_utf16().count();
    let entities = ENTITY.captures_iter(text).map(|found| found.get(1).unwrap()).map(|found| {
        let kind = if found.as_str().starts_with('/') { "bot_command" } else { "mention" };
        let (offset, length) = (units(&text[..found.start()]), units(found.as_str()));
        json!({"type": kind, "offset": offset, "length": length})
    });
    entities.collect()
}

pub fn file(seen: &Seen) -> Value {
    json!({"file_id": seen.id, "file_unique_id": seen.id, "file_size": seen.files[0].bytes.len()})
}

fn media(seen: &Seen) -> (&'static str, Value) {
    let (mut json, attached) = (file(seen), &seen.files[0]);
    if attached.media_type == "image/jpeg" {
        (json["width"], json["height"]) = (1280.into(), 960.into());
        let small = json!({"file_id": "small", "file_unique_id": "s", "width": 90, "height": 67});
        return ("photo", json!([small, json]));
    }
    if !attached.media_type.is_empty() {
        json["mime_type"] = attached.media_type.clone().into();
    }
    if attached.media_type == "audio/ogg" {
        json["duration"] = 3.into();
        return ("voice", json);
    }
    json["file_name"] = attached.name.clone().into();
    ("document", json)
}
