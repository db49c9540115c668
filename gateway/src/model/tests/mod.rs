//! The real client against the fake model, in every format.

mod conversation;
mod failures;
mod history;
mod servers;
mod tools;

use fakes::model::{Format, Model, Prompt};
use serde_json::Value;
use vault::Secret;

use super::{Message, ModelError, Reply, Request, Settings, Tool, complete};
use crate::fuzz::seeded;
use crate::net::Net;

const SYSTEM: &str = "Be brief.";

struct Rig {
    fake: Model,
    settings: Settings,
    net: Net,
}

impl Rig {
    async fn new(format: Format) -> Self {
        let fake = Model::start(format).await;
        let key = (format != Format::Ollama).then(|| Secret::new(fake.key()));
        let mut settings = Settings::new(fake.provider().parse().unwrap(), key);
        settings.base_url = Some(fake.base_url().parse().unwrap());
        Self { fake, settings, net: net() }
    }

    async fn all() -> Vec<Self> {
        futures::future::join_all(Format::ALL.map(Self::new)).await
    }

    async fn ask(&self, messages: &[Message], tools: &[Tool]) -> Result<Reply, ModelError> {
        let request = Request { system: SYSTEM, messages, tools };
        complete(&self.net, &self.settings, request, &|_| ()).await
    }

    async fn hi(&self) -> Result<Reply, ModelError> {
        self.ask(&[Message::user("hi")], &[]).await
    }

    fn last_prompt(&self) -> Prompt {
        self.fake.requests().pop().unwrap()
    }

    fn last_body(&self) -> Value {
        serde_json::from_str(self.fake.everything_received().lines().last().unwrap()).unwrap()
    }
}

/// One for each test's thread: building a client is slow, and its connections need that runtime.
fn net() -> Net {
    thread_local!(static NET: Net = Net::default());
    NET.with(Net::clone)
}

fn tool(name: &str, schema: Value) -> Tool {
    Tool { name: name.into(), description: String::new(), schema: schema.into() }
}

fn result(call: &str, text: &str) -> Message {
    Message::Result { call: call.into(), tool: "search".into(), text: text.into() }
}
