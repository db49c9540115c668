//! Replays, deadlines, cancellation, files and limits.

use super::*;
use crate::channel::File;

#[tokio::test]
async fn a_lost_reply_repeats_a_read_and_never_a_write() {
    for kind in KINDS {
        let (service, client) = pair(kind).await;
        service.drop_after_running();
        let lost = client.write().await;
        assert!(matches!(lost, Err(McpError::OutcomeUnknown(_))), "{kind:?}: {lost:?}");
        assert_eq!(service.calls().len(), 1);
        service.drop_after_running();
        assert_eq!(client.read("echo").await.unwrap(), "hello");
        assert_eq!(service.calls().len(), 3);
    }
}

#[tokio::test]
async fn progress_arrives_and_a_dropped_call_is_cancelled_at_the_server() {
    for kind in KINDS {
        let (service, client) = pair(kind).await;
        service.stall();
        let steps = Watched::<Vec<String>>::default();
        let seen = steps.clone();
        let mut slow = call("echo", &json!({}), Replay::Safe);
        slow.progress = Some(Arc::new(move |step| seen.change(|steps| steps.push(step))));
        tokio::select! {
            ended = client.send(slow) => panic!("{kind:?}: {ended:?}"),
            step = steps.until("progress", |steps| steps.first().cloned()) => {
                assert_eq!(step, "Still working");
            }
        }
        service.cancelled().await;
        service.release();
        assert_eq!(client.read("echo").await.unwrap(), "hello");
    }
}

#[tokio::test]
async fn a_stuck_server_fails_alone() {
    let ((stuck, mut client), (healthy, _)) = (pair(KINDS[0]).await, pair(KINDS[0]).await);
    client.list().await.unwrap();
    stuck.stall();
    let mut other = client.clone();
    (other.dial.key, other.dial.endpoint) = ("main/other".into(), remote(&healthy, None));
    tokio::select! {
        ended = client.write() => panic!("{ended:?}"),
        echoed = async {
            stuck.called("create_note").await;
            other.read("echo").await
        } => assert_eq!(echoed.unwrap(), "hello"),
    }

    client.dial.timeout = Duration::from_millis(20);
    assert_eq!(client.write().await, Err(McpError::TimedOut(client.dial.timeout)));
    stuck.go_silent();
    client.sessions.close("main/notes");
    let silent = McpError::Unreachable("it did not answer within 20ms".into());
    assert_eq!(client.write().await, Err(silent));
}

#[tokio::test]
async fn a_file_arrives_under_a_harmless_name() {
    let (service, client) = pair(KINDS[0]).await;
    let reply = Reply::file("../..<map>", "image/png", b"\x89PNG");
    service.add_tool(service::Tool::replying("draw", reply));
    let file =
        File { name: "map.png".into(), media_type: "image/png".into(), bytes: b"\x89PNG".into() };
    let expected = ToolResult { content: vec![Content::File(file)], ..ToolResult::default() };
    let drawn = client.send(call("draw", &json!({}), Replay::Safe)).await;
    assert_eq!(drawn, Ok(Outcome::Done(expected)));
}

#[tokio::test]
async fn a_reply_past_the_limit_is_refused_and_the_server_stays_usable() {
    for kind in [KINDS[0], KINDS[3], KINDS[4]] {
        let (service, client) = pair(kind).await;
        service.add_tool(service::Tool::replying("dump", Reply::huge(MAX_MESSAGE_BYTES)));
        let error = client.read("dump").await.unwrap_err().to_string();
        assert!(error.contains("larger than the limit of 16 MiB"), "{kind:?}: {error}");
        assert_eq!(client.read("echo").await.unwrap(), "hello");
    }
}

#[tokio::test]
async fn pages_are_joined_and_sloppy_definitions_are_read() {
    let service = Service::start(Options { page_size: 2, ..Options::default() }).await;
    let client = Client::of(&service, None);
    assert_eq!((client.list().await.unwrap().tools.len(), count(&service, "tools/list")), (5, 3));
    let sloppy = json!([{"name": "a"}, {"name": "a", "description": "again"}, {"title": "b"}, 7]);
    service.answer("tools/list", json!({"tools": sloppy}));
    let tools = client.list().await.unwrap().tools;
    assert_eq!((tools.len(), &*tools[0].schema), (1, &json!({"type": "object"})));
}

#[tokio::test]
async fn a_listing_past_a_limit_is_refused_by_name() {
    let (service, client) = pair(KINDS[0]).await;
    let deep = (0..MAX_SCHEMA_DEPTH).fold(json!({}), |inner, _| json!({"not": inner}));
    let large = json!({"description": "x".repeat(MAX_SCHEMA_BYTES)});
    for (page, limit) in [
        (json!({"tools": [], "nextCursor": "more"}), "500 pages of tools"),
        (json!({"tools": vec![json!({}); MAX_TOOLS + 1]}), "5000 tools"),
        (json!({"tools": [{"name": "a", "inputSchema": deep}]}), "64 levels"),
        (json!({"tools": [{"name": "a", "inputSchema": large}]}), "1 MiB"),
    ] {
        service.answer("tools/list", page);
        let error = client.list().await.unwrap_err().to_string();
        assert!(error.ends_with(&format!("the limit of {limit}")), "{error}");
    }
}

#[tokio::test]
async fn an_argument_is_repeated_as_a_header_even_in_a_fresh_session() {
    let (service, client) = pair(KINDS[0]).await;
    let region = json!({"type": "string", "x-mcp-header": "Region"});
    let mut deploy = call("deploy", &json!({"region": "eu"}), Replay::Never);
    deploy.tool.schema = json!({"type": "object", "properties": {"region": region}}).into();
    let tool = service::Tool::replying("deploy", Reply::text("done"));
    service.add_tool(tool.with("inputSchema", json!(deploy.tool.schema)));
    client.send(deploy).await.unwrap();
    assert_eq!(service.requested("tools/call").await.header("mcp-param-region"), Some("eu"));
}
