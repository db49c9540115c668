//! What the authorization request asks for, and which answers to it are believed.

use super::*;

async fn scope(vendor: &Vendor) -> Option<String> {
    authorization_query(&vendor.discover().await.unwrap()).remove("scope")
}

#[tokio::test]
async fn scopes_come_from_the_entry_then_the_challenge_then_the_server_and_are_never_invented() {
    let mut vendor = Vendor::ordinary().await;
    vendor.describes_provider(METADATA, json!({ "scopes_supported": ["openid", "admin"] }));
    assert_eq!(scope(&vendor).await, None);
    vendor.describes_server(RESOURCE, json!({ "scopes_supported": ["read", "write"] }));
    assert_eq!(scope(&vendor).await.unwrap(), "read write");
    vendor.challenge = Challenge::parse(r#"Bearer scope="search""#);
    assert_eq!(scope(&vendor).await.unwrap(), "search");
    vendor.quirks.scopes = vec!["notes".into()];
    assert_eq!(scope(&vendor).await.unwrap(), "notes");
}

#[tokio::test]
async fn offline_access_joins_other_scopes_where_the_provider_lists_it() {
    let mut vendor = Vendor::ordinary().await;
    vendor.describes_provider(METADATA, json!({ "scopes_supported": ["offline_access"] }));
    assert_eq!(scope(&vendor).await, None);
    vendor.challenge.scopes = vec!["read".into()];
    let query = authorization_query(&vendor.discover().await.unwrap());
    assert_eq!([&query["scope"], &query["prompt"]], ["read offline_access", "consent"]);
}

#[tokio::test]
async fn wider_consent_asks_for_the_old_scopes_too() {
    let mut vendor = Vendor::ordinary().await;
    vendor.challenge = Challenge::parse(r#"Bearer error="insufficient_scope", scope="write list""#);
    let mut provider = vendor.discover().await.unwrap();
    provider.also_request(&["read".into(), "list".into()]);
    assert_eq!(authorization_query(&provider)["scope"], "write list read");
}

#[tokio::test]
async fn an_entry_adds_parameters_and_cannot_replace_ours() {
    let mut vendor = Vendor::ordinary().await;
    let extra = [("access_type", "offline"), ("code_challenge_method", "plain"), ("state", "x")];
    vendor.quirks.parameters = extra.map(|(name, value)| (name.into(), value.into())).into();
    let query = authorization_query(&vendor.discover().await.unwrap());
    assert_eq!(extra.map(|(name, _)| &query[name]), ["offline", "S256", "s"]);
}

#[test]
fn a_callback_needs_one_state_and_one_answer() {
    for query in
        ["", "code=c", "state=s", "state=&code=c", "state=s&code=", "state=s&state=t&code=c"]
    {
        assert!(Callback::from_query(query).is_none(), "{query}");
    }
    let callback = Callback::from_query("code=CANARYcode&state=a%2Bb&extra=1").unwrap();
    assert_eq!(callback.state.expose(), "a+b");
    assert!(!format!("{callback:?}").contains(fakes::CANARY));
}

#[tokio::test]
async fn a_code_goes_nowhere_unless_iss_is_exactly_the_issuer() {
    let vendor = Vendor::ordinary().await;
    let (app, issuer) = (vendor.own_app().await, vendor.site.url(""));
    for answer in [
        "code=c&iss=https://other.test".to_owned(),
        format!("code=c&iss={issuer}/"),
        "error=access_denied&iss=https://other.test".to_owned(),
    ] {
        assert_unsafe(vendor.exchange(&app, &answer).await, "the answer came from");
    }
    let promise = json!({ "authorization_response_iss_parameter_supported": true });
    vendor.describes_provider(METADATA, promise);
    assert_unsafe(vendor.exchange(&app, "code=c").await, "an unnamed provider");
    assert_eq!(vendor.count(TOKEN), 0);

    vendor.exchange(&app, &format!("code=c&iss={issuer}")).await.unwrap();
}

#[tokio::test]
async fn an_error_in_the_callback_is_reported_with_no_request() {
    let vendor = Vendor::ordinary().await;
    let app = vendor.own_app().await;
    for (answer, expected) in [
        ("error=access_denied&code=c", OAuthError::Denied),
        ("error=server_error", OAuthError::Unavailable("server_error".into())),
        ("error=unauthorized_client", OAuthError::InvalidClient("unauthorized_client".into())),
        (
            "error=invalid_scope&error_description=no%0Aadmin",
            OAuthError::Refused("invalid_scope: no admin".into()),
        ),
    ] {
        assert_eq!(vendor.exchange(&app, answer).await, Err(expected));
    }
    assert_eq!(vendor.count(TOKEN), 0);
}
