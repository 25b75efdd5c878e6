use hickory_proto::op::{Message, OpCode};
use hickory_proto::rr::rdata::{A, CNAME};
use hickory_proto::rr::{Name, RData, Record};
use serde_json::json;

use super::lookup::{self, Status};
use super::record::{Content, RecordType};
use super::*;

#[test]
fn a_name_is_placed_in_the_zone_in_any_spelling() {
    let zone = Zone(name::canonical("Bücher.com.").unwrap());
    for (written, labels) in [
        ("@", ""),
        ("BÜCHER.com", ""),
        (" API ", "api."),
        ("dev", "dev."),
        ("api.staging", "api.staging."),
        ("s1._domainkey", "s1._domainkey."),
        ("*", "*."),
        ("*.eu.bücher.com", "*.eu."),
        ("api.xn--bcher-kva.com.", "api."),
        ("ａｐｉ。bücher。com。", "api."),
        ("other.org.bücher.com", "other.org."),
    ] {
        assert_eq!(zone.qualify(written).unwrap(), format!("{labels}xn--bcher-kva.com"), "{written}");
    }
}

#[test]
fn what_looks_like_another_domain_is_refused() {
    let zone = Zone("example.com".to_owned());
    let others =
        "other.org a.other.co.uk notexample.com example.com.other.org example.com.corp api. a.test exаmple.com";
    for name in others.split(' ') {
        assert!(zone.qualify(name).unwrap_err().to_string().contains("outside the configured zone"), "{name}");
        assert!(zone.confirm(Some(name)).is_err(), "{name}");
    }
    for name in [".", "a..b", "a b", "a/b", "a.*", "a\0", "a\\.example.com", &"x".repeat(64), &"xy.".repeat(82)[1..245]]
    {
        assert!(zone.qualify(name).unwrap_err().to_string().contains("is not a domain name"), "{name}");
    }
}

#[test]
fn text_is_quoted_once_and_comes_back_the_same() {
    assert_eq!(txt::quote("a \"b\" \\ \n"), r#""a \"b\" \\ \010""#);
    assert_eq!(txt::quote(&"é".repeat(128)), format!("\"{}\" \"é\"", "é".repeat(127)));
    for text in ["v=spf1 -all", "\"", "\\065", " é\t", &"\"\\".repeat(300)] {
        assert_eq!(txt::unquote(&txt::quote(text)), text);
    }
    assert_eq!(txt::unquote(r#""a" "b""\195\169""#), "abé");
    for plain in ["a", r#""a" or "b""#, r#""open"#, r#""\999""#] {
        assert_eq!(txt::unquote(plain), plain);
    }
}

#[test]
fn a_value_must_fit_its_type() {
    use RecordType::*;
    for (kind, value, read) in [
        (A, " 192.0.2.1", Some("192.0.2.1")),
        (A, "192.0.2.01", None),
        (A, "2001:db8::1", None),
        (Cname, "Host.Example.com.", Some("host.example.com")),
        (Cname, "192.0.2.1", None),
        (Cname, "https://example.com", None),
        (Mx, "5  Mail.example.com", Some("5 mail.example.com")),
        (Mx, "0 .", Some("0 .")),
        (Mx, "70000 mail.example.com", None),
    ] {
        assert_eq!(Content::parse(kind, value).ok().map(|it| it.to_string()).as_deref(), read, "{value}");
    }
}

#[test]
fn only_the_chain_from_the_name_counts_and_a_loop_ends() {
    let name = |text| Name::from_ascii(text).unwrap();
    let alias = |from, to| Record::from_rdata(name(from), 60, RData::CNAME(CNAME(name(to))));
    let address = |at, last| Record::from_rdata(name(at), 30, RData::A(A::new(192, 0, 2, last)));
    let read = |records: Vec<Record>| {
        let mut reply = Message::response(1, OpCode::Query);
        reply.add_answers(records);
        lookup::read(&reply, "a.test", RecordType::A)
    };
    let answer = read(vec![address("b.test.", 1), address("stray.test.", 2), alias("A.test.", "B.test.")]);
    assert_eq!((answer.values, answer.cnames), (vec![Content::plain("192.0.2.1".into())], vec!["b.test".into()]));
    let looped = vec![alias("a.test.", "b.test."), alias("b.test.", "c.test."), alias("c.test.", "b.test.")];
    assert_eq!(read(looped).status, Status::CnameLoop);
}

#[tokio::test]
async fn without_its_variables_it_lists_tools_and_a_call_says_what_is_wrong() {
    let config = DnsConfig::from_variables(|name| (name == DnsConfig::ZONE_ID).then(|| "z".to_owned()));
    let dns = Dns::new(DnsConfig { base_url: "http://127.0.0.1:1".into(), resolvers: Vec::new(), ..config });
    let tools = dns.tools();
    let writing: Vec<_> = tools.iter().filter(|it| it.read_only == Some(false)).map(|it| &it.name).collect();
    assert_eq!(json!([tools.len(), writing]), json!([6, ["create_dns_record", "update_dns_record"]]));
    for (tool, arguments, expected) in [
        ("list_dns_records", json!(null), "CLOUDFLARE_API_TOKEN and CLOUDFLARE_DOMAIN are not set"),
        ("check_propagation", json!({"domain": "a", "type": null}), "CLOUDFLARE_DOMAIN is not set"),
        ("delete_dns_record", json!({}), "there is no tool `delete_dns_record`"),
        ("update_dns_record", json!({"value": "x"}), "`update_dns_record` needs `record_id`"),
        ("update_dns_record", json!({"type": "NS"}), "`update_dns_record` has no argument `type`"),
        ("update_dns_record", json!({"value": " "}), "`value` must be text"),
        ("update_dns_record", json!({"priority": 1.5}), "`priority` must be a whole number from 0 to 65535"),
    ] {
        let error = dns.call(tool, &arguments).await.unwrap_err();
        assert!(error.to_string().starts_with(expected) && !error.outcome_unknown(), "{error}");
    }
}
