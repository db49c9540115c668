//! Styles and scripts, embedded in the binary and served under a digest of their content.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use vault::Digest;

use crate::logo;

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml";

macro_rules! embed {
    ($($file:literal)+) => { concat!($(include_str!(concat!("../assets/", $file))),+) };
}

const FILES: &[(&str, &str, &str)] = &[
    (
        "style.css",
        CSS,
        embed!("base.css" "controls.css" "parts.css" "sheet.css" "dashboard.css" "chat.css"),
    ),
    ("noscript.css", CSS, embed!("noscript.css")),
    ("mark.svg", SVG, embed!("mark.svg")),
    ("chat.js", SCRIPT, embed!("chat.js")),
    ("forms.js", SCRIPT, embed!("forms.js")),
    ("live.js", SCRIPT, embed!("live.js")),
    ("main.js", SCRIPT, embed!("main.js")),
    ("page.js", SCRIPT, embed!("page.js")),
    ("tools.js", SCRIPT, embed!("tools.js")),
];

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let content: String = FILES.iter().map(|&(_, _, text)| text).collect();
    Digest::of_bytes(content.as_bytes()).as_str().chars().take(10).collect()
});

pub fn path(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub async fn serve(Path((_version, name)): Path<(String, String)>) -> Response {
    let file = FILES.iter().find(|(known, ..)| *known == name);
    let found = file.map(|&(_, kind, text)| (kind, text.to_owned()));
    match found.or_else(|| Some((SVG, logo::svg(name.strip_suffix(".svg")?)?))) {
        Some((kind, text)) => {
            let forever = "public, max-age=31536000, immutable";
            ([(CONTENT_TYPE, kind), (CACHE_CONTROL, forever)], text).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
