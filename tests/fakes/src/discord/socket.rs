//! Discord's gateway socket: sessions, heartbeats, resuming and close codes.

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use serde_json::{Value, json};

use super::events;
use crate::Watched;
use crate::chat::request::number;
use crate::chat::world::{BOT, Listener, World};

pub const AUTHENTICATION_FAILED: u16 = 4004;
const SESSION_TIMED_OUT: u16 = 4009;
const DISALLOWED_INTENTS: u16 = 4014;

const PRIVILEGED_INTENTS: u64 = 1 << 1 | 1 << 8 | 1 << 15;
const MESSAGE_INTENTS: u64 = 1 << 9 | 1 << 12;

const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;

pub fn address(world: &World) -> String {
    format!("{}/socket", world.origin.replace("http", "ws"))
}

pub async fn open(State(world): State<Watched<World>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(async move |mut socket| {
        if let Some(code) = converse(&world, &mut socket).await {
            let frame = CloseFrame { code, reason: "".into() };
            socket.send(Message::Close(Some(frame))).await.ok();
        }
    })
}

/// Gives the code to close with, or `None` to cut the connection.
async fn converse(world: &Watched<World>, socket: &mut WebSocket) -> Option<u16> {
    send(socket, json!({"op": 10, "d": {"heartbeat_interval": 41_250}})).await?;
    let mut listener: Option<Listener> = None;
    let mut sequence = 0;
    loop {
        let next = world.when(|world| {
            let listener = listener.as_ref()?;
            if listener.is_current(world) {
                return world.events.get(sequence).cloned().map(Ok);
            }
            Some(Err(world.faults.close.filter(|(id, _)| *id == listener.id).map(|it| it.1)))
        });
        tokio::select! {
            next = next => match next {
                Ok(event) => {
                    sequence += 1;
                    let frame = json!({"op": 0, "s": sequence, "t": event["t"], "d": event["d"]});
                    send(socket, frame).await?;
                }
                Err(code) => return code,
            },
            frame = socket.recv() => {
                let frame: Value = serde_json::from_slice(&frame?.ok()?.into_data()).ok()?;
                match frame["op"].as_u64()? {
                    HEARTBEAT => send(socket, json!({"op": 11})).await?,
                    op @ (IDENTIFY | RESUME) => {
                        match world.change(|world| join(world, op, &frame["d"])) {
                            Ok(start) => sequence = start,
                            Err(code) => return Some(code),
                        }
                        listener = Some(Listener::take_over(world));
                    }
                    _ => {}
                }
            }
        }
    }
}

async fn send(socket: &mut WebSocket, frame: Value) -> Option<()> {
    socket.send(Message::text(frame.to_string())).await.ok()
}

/// Gives how many of the session's events the bot already has. A new session has no backlog.
fn join(world: &mut World, op: u64, data: &Value) -> Result<usize, u16> {
    let token = data["token"].as_str().unwrap_or_default();
    if world.faults.revoked || token.trim_start_matches("Bot ") != world.token {
        return Err(AUTHENTICATION_FAILED);
    }
    if op == RESUME {
        if world.session.as_deref() != data["session_id"].as_str() {
            return Err(SESSION_TIMED_OUT);
        }
        world.events.push(json!({"t": "RESUMED", "d": {}}));
        return number(&data["seq"]).ok_or(SESSION_TIMED_OUT);
    }
    let intents: u64 = number(&data["intents"]).unwrap_or_default();
    if intents & PRIVILEGED_INTENTS != 0 || intents & MESSAGE_INTENTS != MESSAGE_INTENTS {
        world.violations.push(format!("identify: intents {intents:#b} are not DMs and mentions"));
        return Err(DISALLOWED_INTENTS);
    }
    world.identifies += 1;
    world.session = Some(format!("session-{}", world.identifies));
    world.events = vec![json!({"t": "READY", "d": {
        "v": 10, "user": events::user(world, BOT), "guilds": [], "session_id": world.session,
        "resume_gateway_url": address(world), "application": {"id": BOT.to_string(), "flags": 0},
    }})];
    Ok(0)
}
