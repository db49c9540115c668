//! The apps that the provider knows: how they register, and how they authenticate.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use url::Url;

use super::Registration;
use super::ledger::{Ledger, Parameters, Refusal, require};
use crate::canary;

#[derive(Debug)]
pub struct Client {
    pub redirects: Vec<String>,
    pub secret: Option<String>,
}

impl Client {
    fn described(metadata: &Value) -> Result<Self, Refusal> {
        let redirects: Vec<String> =
            serde_json::from_value(metadata["redirect_uris"].clone()).unwrap_or_default();
        let safe = |redirect: &String| redirect.starts_with("https://") || is_loopback(redirect);
        require(!redirects.is_empty(), "invalid_redirect_uri", "none is given")?;
        require(redirects.iter().all(safe), "invalid_redirect_uri", "use https or loopback")?;
        require(metadata["client_name"].is_string(), "invalid_client_metadata", "it has no name")?;
        let secret = (metadata["token_endpoint_auth_method"] != "none").then(canary);
        Ok(Self { redirects, secret })
    }
}

impl Ledger {
    pub fn admit(&mut self, client: Client) -> String {
        let id = format!("app{:016x}", rand::random::<u64>());
        self.clients.insert(id.clone(), client);
        id
    }

    pub fn admit_document(&mut self, document: &Value) -> Result<(), Refusal> {
        let client = Client::described(document)?;
        let id = document["client_id"].as_str().unwrap_or_default();
        let fetchable = Url::parse(id).is_ok_and(|id| id.scheme() == "https" && id.path() != "/");
        require(self.options.metadata_documents, "invalid_client", "documents are not accepted")?;
        require(fetchable, "invalid_client", "the id must be an https address with a path")?;
        require(client.secret.is_none(), "invalid_client", "a document cannot have a secret")?;
        self.clients.insert(id.to_owned(), client);
        Ok(())
    }

    pub fn register(&mut self, mut metadata: Value) -> Result<Value, Refusal> {
        let client = Client::described(&metadata)?;
        if self.options.registration == Registration::LoopbackOnly {
            let loopback = client.redirects.iter().all(|redirect| is_loopback(redirect));
            require(loopback, "invalid_redirect_uri", "only loopback addresses are accepted")?;
        }
        if let Some(secret) = &client.secret {
            metadata["client_secret"] = secret.as_str().into();
        }
        metadata["client_id"] = self.admit(client).into();
        Ok(metadata)
    }

    /// The id of the client that sent a request, in exactly one of the two ways.
    pub fn authenticate(&self, header: Option<&str>, form: &Parameters) -> Result<String, Refusal> {
        let (id, secret) = if let Some(header) = header {
            require(form.get("client_secret").is_none(), "invalid_request", "two secrets came")?;
            basic(header)
                .ok_or_else(|| Refusal::new("invalid_client", "the header is malformed"))?
        } else {
            (form.need("client_id")?.to_owned(), form.get("client_secret").map(str::to_owned))
        };
        let known = self.clients.get(&id).is_some_and(|client| client.secret == secret);
        require(known, "invalid_client", "the client is unknown or its secret is wrong")?;
        Ok(id)
    }
}

fn basic(header: &str) -> Option<(String, Option<String>)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?);
    pair.ok()?.split_once(':').map(|(id, secret)| (id.to_owned(), Some(secret.to_owned())))
}

fn is_loopback(redirect: &str) -> bool {
    let url = Url::parse(redirect);
    url.is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")))
}
