//! Long and unruly replies. The fakes refuse any part that is too long or badly formed.

use fakes::chat::Seen;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::rig::Rig;

on_both!(
    emoji_and_accents_stay_whole,
    a_code_block_too_long_for_one_message_is_reopened_between_lines,
    every_link_survives_in_a_list_of_hundreds,
    no_word_link_or_code_block_is_broken,
    any_jumble_of_markup_is_accepted_and_loses_no_letter,
);

/// The same samples on every run.
fn samples<T>(count: usize, strategy: &impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn joined(parts: &[Seen], between: &str) -> String {
    parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(between)
}

async fn emoji_and_accents_stay_whole(rig: Rig) {
    for character in ["😀", "e\u{301}", "👩‍👩‍👧"] {
        let text = character.repeat(3000);
        let parts = rig.reply(&text).await;
        assert!(
            parts.len() > 1 && parts.iter().all(|it| it.text.replace(character, "").is_empty())
        );
        assert_eq!(joined(&parts, ""), text);
    }
    let endless = format!("e{}", "\u{301}".repeat(9000));
    assert_eq!(joined(&rig.reply(&endless).await, ""), endless);
}

async fn a_code_block_too_long_for_one_message_is_reopened_between_lines(rig: Rig) {
    let code = "let a_b = *c < d;\n".repeat(500);
    let parts = rig.reply(&format!("```rust\n{code}```")).await;
    assert!(parts.len() > 1 && parts.iter().all(|part| part.markup.contains("rust")));
    assert!(joined(&parts, "\n").lines().filter(|line| !line.is_empty()).eq(code.lines()));
}

async fn every_link_survives_in_a_list_of_hundreds(rig: Rig) {
    let parts = rig.reply(&"[a](http://a.bc) ".repeat(400)).await;
    assert_eq!(parts.iter().map(|part| part.links.len()).sum::<usize>(), 400);
}

async fn no_word_link_or_code_block_is_broken(rig: Rig) {
    // Each piece is its markdown, and what a person should read in one message.
    let piece = prop_oneof![
        9 => "[a-zé😀]{1,12}".prop_map(|word| (word.clone(), word)),
        2 => "[a-z]{1,9}".prop_map(|word| (format!("**{word}**"), word)),
        2 => "https://a\\.example/[a-z]{1,150}_[a-z]{1,150}".prop_map(|url| (url.clone(), url)),
        2 => "[a-z]{9} [a-z]{9}".prop_map(|label| (format!("[{label}](https://a.example/)"), label)),
        1 => "([a-z<&*]{1,30}\n){0,30}end".prop_map(|code| (format!("\n```\n{code}\n```\n"), code)),
    ];
    for pieces in samples(25, &prop::collection::vec(piece, 1..200)) {
        let (markdown, wholes): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        let read = joined(&rig.reply(&markdown.join(" ")).await, "\0");
        let mut rest = read.as_str();
        for whole in wholes {
            let after = rest.trim_start_matches([' ', '\n', '\0']).strip_prefix(&whole);
            rest = after.unwrap_or_else(|| panic!("{whole:?} is broken in {rest:?}"));
        }
        assert_eq!(rest, "");
    }
}

async fn any_jumble_of_markup_is_accepted_and_loses_no_letter(rig: Rig) {
    let marks = "*,**,_,__,~~,`,``,\n```\n,<,>,</b>,&,&amp;,[,],(,),](https://a.bc/),||,\\,\n> ,\n- ,\
        \n1. ,\n# ,\n,\n\n, ,    ,😀,http://,\", ж ,ж";
    let jumble = prop::collection::vec(select(marks.split(',').collect::<Vec<_>>()), 0..2500);
    for markdown in samples(40, &jumble).iter().map(|pieces| pieces.concat()) {
        let parts = rig.reply(&markdown).await;
        // Markdown itself hides a fence's language, and the address of a link.
        let shown = pulldown_cmark::Parser::new(&markdown).map(|event| match event {
            pulldown_cmark::Event::Text(text) | pulldown_cmark::Event::Code(text) => {
                text.matches('ж').count()
            }
            _ => 0,
        });
        assert!(joined(&parts, "").matches('ж').count() >= shown.sum(), "{markdown:?}");
    }
}
