//! Any other page of documentation, as text.

use regex::Regex;
use url::Url;

use super::Report;
use super::fetch::Reader;
use crate::{Error, Result};

const NOT_A_PACKAGE: &str = "A page cannot be installed. Inspect the package that it names, or add \
    the MCP server's address that it gives by url.";

/// What a browser would not show, and then any tag.
const MARKUP: &str =
    r"(?s)<script.*?(?:</script>|$)|<style.*?(?:</style>|$)|<!--.*?(?:-->|$)|<[^>]*(?:>|$)";
const ENTITIES: [(&str, &str); 7] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&#x27;", "'"),
    ("&nbsp;", " "),
    ("&amp;", "&"),
];

impl Reader<'_> {
    pub(super) async fn page(&self, url: &Url) -> Result<Report> {
        let body = self.get(url, "text/markdown, text/plain, text/html;q=0.9").await?;
        let body = body.ok_or_else(|| Error::refused("There is no page at that address."))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&body);
        if text.contains('\0') {
            return Err(Error::refused("That address holds a file, and not a page of text."));
        }
        let publisher = format!("whoever runs {}", url.host_str().unwrap_or_default());
        let mut report = Report::new("A web page", &publisher, Err(NOT_A_PACKAGE.into()));
        let is_html = text.trim_start().starts_with('<');
        report.documentation = if is_html { without_markup(&text)? } else { text.into_owned() };
        Ok(report)
    }
}

fn without_markup(html: &str) -> Result<String> {
    let text = Regex::new(MARKUP).map_err(Error::refused)?.replace_all(html, " ");
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    Ok(ENTITIES.iter().fold(text, |text, (entity, letter)| text.replace(entity, letter)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::without_markup;
    use crate::fuzz::{jumble, seeded};

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn no_tag_is_left(html in jumble("< > <p <script </script> <style <!-- --> \" word")) {
            prop_assert!(!without_markup(&html).unwrap().contains('<'));
        }
    }
}
