//! Files on their way to the model, and from a tool to the chat.

use fakes::chat::File;
use fakes::model::Step;
use fakes::service::{Options, Reply, Service, Tool};
use serde_json::json;

use super::{FORMATS, last_request, serving};
use crate::world::{Channel, World, agent, assert_has, on_channels};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";
const PDF: &[u8] = b"%PDF-1.7\n%%EOF";

on_channels!([Telegram, Discord]:
    images_and_documents_reach_the_model_in_every_format,
    what_cannot_be_read_is_named_and_the_chat_goes_on,
    what_a_tool_returns_comes_back_as_an_attachment,
);

async fn images_and_documents_reach_the_model_in_every_format(channel: Channel) {
    for format in FORMATS {
        let world = World::on(channel).model(format).start().await;
        let owner = world.owner().await;
        let files = [
            ("a photo", File::new("cat.jpg", "image/jpeg", JPEG)),
            ("a bill", File::new("bill.pdf", "application/pdf", PDF)),
            ("a list", File::new("list.txt", "text/plain", "lemons and rice")),
        ];
        for (caption, file) in files {
            owner.user().attaches(&owner.user().dm(), file, caption);
            owner.sees(caption).await;
        }

        let request = last_request(&world);
        let sent: Vec<_> = request.files.iter().map(|it| (&*it.media_type, &*it.bytes)).collect();
        assert_eq!(sent, [("image/jpeg", JPEG), ("application/pdf", PDF)], "{format:?}");
        assert_has(request.last_user(), &["list.txt", "lemons and rice"]);
    }
}

async fn what_cannot_be_read_is_named_and_the_chat_goes_on(channel: Channel) {
    let world = World::on(channel).start().await;
    let owner = world.owner().await;
    let sends = |file| owner.user().attaches(&owner.user().dm(), file, "have a look");

    sends(File::new("backup.zip", "application/zip", *b"PK\x03\x04\0\0\xff\xfe\0"));
    owner.sees("I cannot read backup.zip").await;
    owner.sees("The attachment backup.zip could not be read").await;
    sends(File::new("huge.txt", "text/plain", vec![b'a'; (10 << 20) + 1]));
    owner.sees("I cannot read huge.txt").await;

    world.model.script(|prompt| match prompt.files.len() {
        0 => agent::sensible(prompt),
        _ => Step::fail(400, "This model does not support image input"),
    });
    owner.waits_for_quiet().await;
    sends(File::new("chart.png", "image/png", PNG));
    owner.sees("The model could not read an attachment").await;
    owner.asks("hello", "You said: hello").await;
}

async fn what_a_tool_returns_comes_back_as_an_attachment(channel: Channel) {
    let notes = Service::start(Options::default()).await;
    let image =
        json!({ "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoAAAANSUhEUg==" });
    notes.set_tools(vec![
        Tool::replying("export", Reply::file("report.pdf", "application/pdf", PDF)),
        Tool::replying("draw", Reply::Result(json!({ "content": [image] }))),
    ]);
    let (world, owner) = serving(World::on(channel), &notes).await;

    for tool in ["export", "draw"] {
        owner.says(&format!("call mcp__notes__{tool}")).await;
        owner.waits_for_quiet().await;
    }

    let files: Vec<_> = owner.transcript().await.into_iter().flat_map(|seen| seen.files).collect();
    assert_eq!(files.iter().map(|file| &*file.bytes).collect::<Vec<_>>(), [PDF, PNG]);
    assert_eq!(files[0].name, "report.pdf");
    assert!(!world.model.everything_received().contains("iVBORw0KGgo"));
}
