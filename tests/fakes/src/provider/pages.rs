//! What a person sees of the provider.

use axum::http::StatusCode;
use axum::response::Html;

use super::consent::Asked;
use super::ledger::Refusal;

pub fn consent(asked: &Asked) -> Html<String> {
    let scopes = if asked.scopes.is_empty() { "default" } else { &asked.scopes.join(", ") };
    let details = format!(
        "<dl><dt>Service<dd>{}<dt>Access<dd>{}</dl>",
        escape(&asked.resource),
        escape(scopes)
    );
    page("Let this app use your account?", &form(&details))
}

pub fn device() -> Html<String> {
    let field = r#"<label>Code <input name="user_code" required autocomplete="off"></label>"#;
    page("Enter the code that the app gave you", &form(field))
}

pub fn done() -> Html<String> {
    page("Your answer is recorded", "<p>You can close this tab.</p>")
}

pub fn refusal(Refusal(code, why): Refusal) -> (StatusCode, Html<String>) {
    let reason = format!("<p>{code}: {}</p>", escape(&why));
    (StatusCode::BAD_REQUEST, page("This request was refused", &reason))
}

fn form(start: &str) -> String {
    format!(
        r#"<form method="post">{start}
<label>Account <input name="account" value="alice" required autocomplete="off"></label>
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</form>"#
    )
}

/// A page in the practice service's frame.
pub fn page(title: &str, body: &str) -> Html<String> {
    Html(include_str!("page.html").replace("{title}", title).replace("{body}", body))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
