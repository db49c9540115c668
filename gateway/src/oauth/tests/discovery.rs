//! Finding the provider, and refusing one that does not add up.

use super::*;

const ROOT_RESOURCE: &str = "GET /.well-known/oauth-protected-resource";

#[tokio::test]
async fn the_resource_is_sent_byte_for_byte() {
    let vendor = Vendor::ordinary().await;
    for resource in ["", "/", "/mcp/"].map(|path| vendor.site.url(path)) {
        vendor.describes_server(RESOURCE, json!({ "resource": resource }));
        let grant = vendor.exchange(&vendor.own_app().await, "code=c").await.unwrap();
        assert_eq!(authorization_query(&grant.provider)["resource"], resource);
        assert_eq!(vendor.site.request_to(TOKEN).await.form()["resource"], resource);
    }
}

#[tokio::test]
async fn a_resource_that_does_not_cover_the_server_gets_no_sign_in() {
    let vendor = Vendor::ordinary().await;
    let near = ["/m", "/mcp/inner", "/other"].map(|path| vendor.site.url(path));
    for resource in near.iter().map(String::as_str).chain(["https://other.test/mcp", "mcp"]) {
        vendor.describes_server(RESOURCE, json!({ "resource": resource }));
        assert_unsafe(vendor.discover().await, "not itself");
    }
    assert_eq!(vendor.count(METADATA), 0);
}

#[tokio::test]
async fn documents_are_tried_from_the_most_specific_to_the_root() {
    let mut vendor = Vendor::ordinary().await;
    let issuer = vendor.site.url("/t1");
    vendor.challenge.resource_metadata = Some(vendor.site.url("/prm?tool=search"));
    vendor.site.on(RESOURCE, Reply::html("<p>Our front page</p>"));
    vendor.describes_server(ROOT_RESOURCE, json!({ "authorization_servers": [issuer] }));
    vendor.describes_provider("GET /.well-known/openid-configuration", json!({ "issuer": issuer }));

    assert_eq!(vendor.discover().await.unwrap().issuer, issuer);
    assert_eq!(vendor.site.requests()[0].query.as_deref(), Some("tool=search"));
    let expected = [
        "GET /prm",
        RESOURCE,
        ROOT_RESOURCE,
        "GET /.well-known/oauth-authorization-server/t1",
        "GET /.well-known/openid-configuration/t1",
        "GET /t1/.well-known/openid-configuration",
        "GET /t1/.well-known/oauth-authorization-server",
        METADATA,
        "GET /.well-known/openid-configuration",
    ];
    assert_eq!(vendor.site.routes(), expected);
}

#[tokio::test]
async fn nothing_is_fetched_after_a_document_that_serves() {
    let vendor = Vendor::ordinary().await;
    vendor.discover().await.unwrap();
    assert_eq!(vendor.site.routes(), [RESOURCE, METADATA]);
}

#[tokio::test]
async fn another_issuer_is_refused_unless_the_entry_pins_it() {
    let mut vendor = Vendor::ordinary().await;
    vendor.describes_provider(METADATA, json!({ "issuer": "https://sibling.test" }));
    assert_unsafe(vendor.discover().await, "calls itself https://sibling.test");
    vendor.quirks.issuer = Some("https://sibling.test".into());
    assert_eq!(vendor.discover().await.unwrap().issuer, "https://sibling.test");
}

#[tokio::test]
async fn a_missing_issuer_and_a_slash_after_a_bare_host_are_tolerated() {
    let vendor = Vendor::ordinary().await;
    for (stated, kept) in [(Value::Null, ""), (vendor.site.url("/").into(), "/")] {
        vendor.describes_provider(METADATA, json!({ "issuer": stated }));
        assert_eq!(vendor.discover().await.unwrap().issuer, vendor.site.url(kept));
    }
}

#[tokio::test]
async fn a_provider_needs_s256_and_a_consent_page_on_https() {
    let vendor = Vendor::ordinary().await;
    for (changes, reason) in [
        (json!({ "code_challenge_methods_supported": null }), "PKCE"),
        (json!({ "code_challenge_methods_supported": ["plain"] }), "PKCE"),
        (json!({ "authorization_endpoint": "javascript://localhost/%0a1" }), "not a web address"),
        (json!({ "authorization_endpoint": "http://auth.test/authorize" }), "not an https"),
    ] {
        vendor.describes_provider(METADATA, changes);
        assert_unsafe(vendor.discover().await, reason);
    }
}

#[tokio::test]
async fn a_private_host_hears_nothing_unless_the_operator_wrote_the_entry() {
    let Vendor { site, net, challenge, mut quirks } = Vendor::ordinary().await;
    quirks.issuer = Some(site.url(""));
    let server = site.url("/mcp").parse().unwrap();
    assert_unsafe(discover(&net, &Reach::Public, &server, &challenge, &quirks).await, "private");
    assert!(site.routes().is_empty());
}

#[tokio::test]
async fn a_document_may_move_only_within_its_origin() {
    let (vendor, elsewhere) = (Vendor::ordinary().await, Scripted::start().await);
    vendor.describes_provider("GET /moved", json!({}));
    vendor.site.on(METADATA, Reply::redirect("/moved"));
    assert_eq!(vendor.discover().await.unwrap().issuer, vendor.site.url(""));

    for location in [elsewhere.url("/moved"), "/.well-known/oauth-authorization-server".into()] {
        vendor.site.on(METADATA, Reply::redirect(&location));
        assert_eq!(vendor.discover().await, Err(OAuthError::NoDiscovery));
    }
    assert!(elsewhere.routes().is_empty());
}

#[tokio::test]
async fn an_outage_is_not_taken_for_a_server_without_oauth() {
    for route in [RESOURCE, METADATA] {
        let vendor = Vendor::ordinary().await;
        vendor.site.on(route, Reply::html("<h1>Bad Gateway</h1>").status(502));
        assert_eq!(vendor.discover().await, Err(OAuthError::Unavailable("HTTP 502".into())));
    }
}

#[tokio::test]
async fn endpoints_set_by_hand_need_no_request() {
    let mut vendor = Vendor::bare().await;
    vendor.quirks.authorization_endpoint = Some("https://auth.test/login/authorize".into());
    vendor.quirks.token_endpoint = Some(vendor.site.url("/token"));
    let provider = vendor.discover().await.unwrap();
    assert_eq!(provider.resource, vendor.site.url("/mcp"));
    assert_eq!(vendor.register().await, Err(OAuthError::NoRegistration));
    assert!(vendor.site.routes().is_empty());

    assert_eq!(provider.check_iss(Some("https://auth.test/login")), Ok(()));
    assert_unsafe(provider.check_iss(Some("https://other.test")), "came from");
}

#[tokio::test]
async fn an_old_server_is_its_own_provider() {
    let vendor = Vendor::bare().await;
    let allows = |methods| Reply::empty().header("allow", methods);
    vendor.site.on("OPTIONS /token", allows("POST")).on("OPTIONS /authorize", allows("GET,HEAD"));
    assert_eq!(vendor.discover().await.unwrap().token_endpoint.path(), "/token");

    let stated = json!({ "token_endpoint": vendor.site.url("/oauth/token") });
    vendor.describes_provider(METADATA, stated);
    assert_eq!(vendor.discover().await.unwrap().token_endpoint.path(), "/oauth/token");
}

#[tokio::test]
async fn a_server_that_wants_a_key_has_no_discovery_however_it_answers_other_paths() {
    let mut vendor = Vendor::bare().await;
    vendor.challenge = Challenge::parse(r#"Bearer error="invalid_token""#);
    assert_eq!(vendor.discover().await, Err(OAuthError::NoDiscovery));
    let routes = [vendor.site.routes(), vec!["OPTIONS /authorize".into()]].concat();
    for reply in [
        error(401, "invalid_token"),
        Reply::json(&json!({ "status": "ok" })),
        Reply::html("x".repeat(reply::LARGEST_REPLY + 1)),
        Reply::empty().status(500),
        Reply::empty().status(405).header("allow", "POST"),
        Reply::empty().status(405).header("allow", "GET, POST, DELETE"),
    ] {
        for route in &routes {
            vendor.site.on(route, reply.clone());
        }
        assert_eq!(vendor.discover().await, Err(OAuthError::NoDiscovery));
    }
}
