//! A file on its way to or from a chat.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl File {
    /// UTF-8, or the UTF-16 that Windows tools save. What is screened and what is read go by this alike.
    pub(crate) fn text(&self) -> Option<Cow<'_, str>> {
        let (encoding, mark) = Encoding::for_bom(&self.bytes).unwrap_or((UTF_8, 0));
        encoding.decode_without_bom_handling_and_without_replacement(&self.bytes[mark..])
    }

    /// The ending by which a person's computer knows what opens a file of this type.
    pub(crate) fn ending(media_type: &str) -> Option<&str> {
        let subtype = media_type.split(['/', '+', ';']).nth(1)?;
        match subtype.trim_start_matches("vnd.openxmlformats-officedocument.") {
            "wordprocessingml.document" => Some("docx"),
            "spreadsheetml.sheet" => Some("xlsx"),
            "presentationml.presentation" => Some("pptx"),
            short => Some(short)
                .filter(|it| (1..5).contains(&it.len()) && it.chars().all(char::is_alphanumeric)),
        }
    }
}

#[test]
fn a_file_is_named_after_its_type() {
    let sheet = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
    let endings = [sheet, "application/pdf", "image/svg+xml", "image/.."].map(File::ending);
    assert_eq!(endings, [Some("xlsx"), Some("pdf"), Some("svg"), None]);
}
