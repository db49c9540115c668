//! Connect, use, revoke and reconnect in the browser, with no account, key or network.
//!
//! The gateway, its vault and its pages are the real ones. The notes service, its sign-in and the
//! model are practice ones on this machine, and everything is thrown away at the end.

mod account;
mod guide;

use std::fs;

use anyhow::Result;
use fakes::Loopback;
use fakes::model::{Format, Model};
use fakes::provider::{self, Provider};
use fakes::service::{Guard, Options, Service};
use gateway::config::Config;
use gateway::{Gateway, Start};
use serde_json::json;
use tokio::net::TcpListener;
use vault::MasterKey;

#[tokio::main]
async fn main() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let provider = Provider::start(provider::Options::default()).await;
    let (guard, scopes) = (Guard::OAuth(provider.clone()), vec!["notes".into()]);
    let notes = Service::start(Options { guard, scopes, ..Options::default() }).await;
    let account = Loopback::start(|_| account::router(provider.clone(), address)).await;
    let model = Model::start(Format::OpenAi).await;
    let guide = guide::Guide { provider, account_page: account.origin().to_owned() };
    model.script(move |prompt| guide.step(prompt));

    let home = tempfile::tempdir()?;
    fs::create_dir(home.path().join("directory"))?;
    fs::write(home.path().join("directory/practice.toml"), entry(&notes))?;
    let settings = json!({
        "provider": model.provider(),
        "name": "scripted-practice-model",
        "base_url": model.base_url(),
        "api_key": model.key(),
    });
    let gateway = Gateway::open(Start {
        home: home.path().to_owned(),
        config: Config { model: Some(serde_json::from_value(settings)?), ..Config::default() },
        master_key: MasterKey::File(home.path().join("master.key")),
        address,
        adapter: bot::connect,
    })
    .await?;
    gateway.run();

    let link = gateway.login_link(&gateway.operator().await?).await?;
    println!(
        include_str!("welcome.txt"),
        link = link.expose(),
        request = guide::REQUEST,
        account = account.origin()
    );
    tokio::select! {
        served = axum::serve(listener, web::router(gateway.clone())) => served?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    gateway.stop().await;
    Ok(())
}

fn entry(notes: &Service) -> String {
    format!(
        r#"[{}]
        name = "Practice Notes"
        summary = "A practice service on this machine. It holds three made-up notes."
        note = "This is a practice service. It runs on this machine and holds no real account."
        url = "{}"
        auth = ["oauth"]"#,
        guide::SERVICE,
        notes.url()
    )
}
