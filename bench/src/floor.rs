//! The least that the work can cost on this machine, with no gateway in it.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::figures::Samples;
use crate::stage::{Stage, TOKEN};

/// Makes the three requests of a turn and does nothing else, until it is dropped.
pub struct LeastBot {
    pub stage: Stage,
    _stop: oneshot::Sender<()>,
}

struct Client(reqwest::Client, String);

impl LeastBot {
    pub async fn start() -> Result<Self> {
        let (stage, (stop, stopped)) = (Stage::start().await, oneshot::channel());
        let client = Arc::new(Client(crate::http()?, stage.origin().to_owned()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::spawn(move || {
            runtime.block_on(futures::future::select(Box::pin(client.poll()), stopped));
        });
        Ok(Self { stage, _stop: stop })
    }
}

impl Client {
    async fn poll(self: Arc<Self>) -> Result<()> {
        let mut offset = 0;
        loop {
            let poll = json!({"offset": offset, "timeout": 10});
            let mut updates = self.post(&format!("/bot{TOKEN}/getUpdates"), poll).await?;
            for update in updates["result"].as_array_mut().into_iter().flatten() {
                offset = update["update_id"].as_u64().unwrap_or_default() + 1;
                tokio::spawn(self.clone().answer(update["message"].take()));
            }
        }
    }

    async fn answer(self: Arc<Self>, message: Value) -> Result<Value> {
        let asked = json!({"messages": [{"role": "user", "content": message["text"]}]});
        let answer = self.post("/v1/chat/completions", asked).await?;
        let text = &answer["choices"][0]["message"]["content"];
        let reply = json!({"chat_id": message["chat"]["id"], "text": text});
        self.post(&format!("/bot{TOKEN}/sendMessage"), reply).await
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(self.0.post(format!("{}{path}", self.1)).json(&body).send().await?.json().await?)
    }
}

/// Adding a page to a file, and waiting until the disk has it.
pub async fn synced_writes() -> Result<Samples> {
    let mut file = tempfile::tempfile()?;
    Samples::of(200, async || Ok(file.write_all(&[1; 4096]).and_then(|()| file.sync_all())?)).await
}
