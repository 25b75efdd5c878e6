//! Every name resolves, by a stub, to a server of the test's own on loopback.

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect};

use super::*;

/// `/to/STATUS/URL` redirects, and any other path tells what it was sent. Gives the port and the paths that were asked for.
async fn serve() -> (u16, Arc<Mutex<Vec<String>>>) {
    let (listener, asked) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<_>>>::default());
    let (port, log) = (listener.local_addr().unwrap().port(), asked.clone());
    let answer = async move |request: Request| {
        let path = request.uri().to_string();
        log.lock().push(path.clone());
        match (path.strip_prefix("/to/303/"), path.strip_prefix("/to/307/"), path.as_str()) {
            (Some(url), ..) => Redirect::to(url).into_response(),
            (_, Some(url), _) => Redirect::temporary(url).into_response(),
            (.., "/loop") => Redirect::to("/loop").into_response(),
            (.., "/latin") => {
                ([("content-type", "text/plain; charset=iso-8859-1")], b"caf\xe9".to_vec()).into_response()
            }
            _ => format!("{} {:?}", request.method(), request.headers().get("x-key")).into_response(),
        }
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (port, asked)
}

async fn post(allowed: &[&str], url: &str, body: &str) -> Result<String, FetchError> {
    let lookup: Lookup = Arc::new(|_| Box::pin(async { Ok(vec!["127.0.0.1:0".parse().unwrap()]) }));
    let fetcher = Fetcher { lookup, ..Fetcher::new(allowed.iter().map(|it| HostRule::parse(it).unwrap()).collect()) };
    let mut fetch = fetcher.prepare("POST", url, &[("X-Key".to_owned(), "k".to_owned())], Some(body.to_owned()))?;
    Ok(fetcher.send(&mut fetch, 100, |text| text.contains("hush")).await?.body.unwrap())
}

fn refusal(result: Result<String, FetchError>) -> String {
    match result {
        Err(FetchError::NotAllowed(cause)) => cause,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_wildcard_never_reaches_this_machine_and_a_named_host_may() {
    let (port, asked) = serve().await;
    for host in ["a.localhost", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let cause = refusal(post(&["*.localhost", "*"], &format!("http://{host}:{port}/"), "").await);
        assert!(cause.contains("not a public address"), "{host}: {cause}");
    }
    assert!(asked.lock().is_empty());
    let named = post(&["*.localhost", "a.localhost"], &format!("http://a.localhost:{port}/"), "").await;
    assert_eq!(named.unwrap(), r#"POST Some("k")"#);
}

#[tokio::test]
async fn each_hop_is_judged_and_credentials_stay_with_their_host() {
    let (port, asked) = serve().await;
    let hop = |status, to: &str| format!("http://a.localhost:{port}/to/{status}/http://{to}.localhost:{port}/end");
    let both = ["a.localhost", "b.localhost", "*.localhost"];
    assert!(refusal(post(&["a.localhost"], &hop(307, "b"), "").await).contains("after a redirect"));
    assert!(refusal(post(&both, &hop(307, "c"), "").await).contains("not a public address"));
    assert!(refusal(post(&both, &hop(307, "b"), "hush").await).contains("secret"));
    assert!(refusal(post(&both, &(hop(303, "b") + "?key=hush"), "").await).contains("secret"));
    assert!(asked.lock().iter().all(|path| path.starts_with("/to/")));

    assert_eq!(post(&both, &hop(307, "a"), "hush").await.unwrap(), r#"POST Some("k")"#);
    assert_eq!(post(&both, &hop(307, "b"), "").await.unwrap(), "POST None");
    assert_eq!(post(&both, &hop(303, "b"), "hush").await.unwrap(), "GET None");
    let looping = post(&both, &format!("http://a.localhost:{port}/loop"), "").await;
    assert!(looping.unwrap_err().to_string().contains("redirects"));
}

#[tokio::test]
async fn a_body_is_read_in_its_charset() {
    let (port, _) = serve().await;
    assert_eq!(post(&["127.0.0.1"], &format!("http://127.0.0.1:{port}/latin"), "").await.unwrap(), "café");
}

#[test]
fn only_addresses_of_the_internet_are_public() {
    let inner = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.0.1 172.31.0.1 192.168.0.1 198.18.0.1 224.0.0.1 255.255.255.255 \
        :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1";
    for (addresses, expected) in [(inner, false), ("1.2.3.4 100.128.0.1 172.32.0.1 2a00::1 64:ff9b::1.2.3.4", true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(reach::is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}
