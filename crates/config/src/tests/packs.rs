use super::connectors::{connector, with_entry};
use super::*;
use crate::{AllowedHost, DnsConfig, Service};

fn dns(home: &Home) -> DnsConfig {
    let Service::Dns(config) = connector(home).service else { panic!("not DNS") };
    config
}

fn resolvers(config: &DnsConfig) -> Vec<String> {
    config.resolvers.iter().map(ToString::to_string).collect()
}

#[test]
fn the_class_alone_is_enough_with_or_without_its_variables() {
    let home = Home::new().file(CONNECTORS, r#"{"c": {"class": "CloudflareDns"}, "m": {"class": "Monitoring"}}"#);
    let bare = dns(&home);
    assert!(bare.token.is_none() && bare.zone_id.is_none() && bare.domain.is_none());
    assert_eq!(bare.base_url.expose_secret(), "https://api.cloudflare.com/client/v4");
    assert_eq!(resolvers(&bare), ["8.8.8.8:53", "1.1.1.1:53", "208.67.222.222:53"]);

    let home =
        home.var("CLOUDFLARE_DOMAIN", " a.test ").file(".env", "CLOUDFLARE_API_TOKEN=t0ken\r\nCLOUDFLARE_ZONE_ID=z");
    let set = dns(&home);
    assert_eq!((set.zone_id.as_deref(), set.domain.as_deref()), (Some("z"), Some("a.test")));
    assert_eq!(exposed(&home.load().wiring.credentials), [("CLOUDFLARE_API_TOKEN", "t0ken")]);
    assert!(!format!("{set:?}").contains("t0ken"));
}

#[test]
fn keys_win_over_variables() {
    let keys = r#""apiToken": "own", "zoneId": "z2", "domain": "b.test", "baseUrl": "http://127.0.0.1:1",
                  "resolvers": ["127.0.0.1:5353", "::1", "[::1]:54"]"#;
    let home = with_entry("CloudflareDns", keys, "").var("CLOUDFLARE_DOMAIN", "a.test");
    let config = dns(&home);
    assert_eq!((config.zone_id.as_deref(), config.domain.as_deref()), (Some("z2"), Some("b.test")));
    assert_eq!(resolvers(&config), ["127.0.0.1:5353", "[::1]:53", "[::1]:54"]);
    assert_eq!(exposed(&home.load().wiring.credentials), [("CLOUDFLARE_API_TOKEN", "own")]);
}

#[test]
fn an_allowed_host_covers_its_name_its_address_or_its_range() {
    for (rule, host, address, covers) in [
        ("wiki.corp", "wiki.corp", "10.0.0.1:80", true),
        ("wiki.corp", "10.0.0.1", "10.0.0.1:80", false),
        ("*.corp", "a.b.corp", "10.0.0.1:80", true),
        ("10.0.0.1", "wiki.corp", "[::ffff:10.0.0.1]:80", true),
        ("10.0.0.1:443", "10.0.0.1", "10.0.0.1:80", false),
        ("10.0.0.0/24", "a", "[::ffff:10.0.0.255]:80", true),
        ("10.0.0.0/24", "a", "10.0.1.0:80", false),
        ("fd00::/8", "a", "[fd12::1]:80", true),
    ] {
        assert_eq!(
            AllowedHost::parse(rule).unwrap().covers(host, address.parse().unwrap()),
            covers,
            "{rule} {address}"
        );
    }
}

#[test]
fn mistakes_are_named() {
    for (class, keys, expected) in [
        ("CloudflareDNS", "", "did you mean `CloudflareDns`?"),
        ("CloudflareDns", r#""resolvers": []"#, "must name at least one"),
        ("CloudflareDns", r#""resolvers": ["dns.test"]"#, "`c.config.resolvers[0]` must be an IP address"),
        ("CloudflareDns", r#""baseURL": "http://a""#, "did you mean `baseUrl`?"),
        ("Monitoring", r#""allowHosts": ["10.0.0.0/33"]"#, "`c.config.allowHosts[0]` must be a host"),
        ("Monitoring", r#""whoisServer": "whois://a""#, "must be `host` or `host:port`"),
    ] {
        let problems = with_entry(class, keys, "").problems();
        assert!(problems.len() == 1 && problems[0].contains(expected), "{problems:?}");
    }
}
