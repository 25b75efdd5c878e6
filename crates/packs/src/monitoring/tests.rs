//! Nothing here opens a socket or resolves a name.

use std::net::SocketAddr;

use serde_json::json;

use super::reach::Target;
use super::registration::date;
use super::*;
use crate::AllowedHost;

fn is_permitted(written: &str, allowed: &[AllowedHost]) -> bool {
    let (target, _) = Target::parse(written, 443).unwrap();
    let address = SocketAddr::new(target.host.parse().unwrap(), target.port);
    target.permitted(vec![address], allowed).is_ok()
}

#[test]
fn only_public_addresses_are_permitted_in_any_spelling() {
    let others = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 １２７.0.0.1 0 ::1 :: [::ffff:127.0.0.1]:80 \
                  ::ffff:a00:1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 fe80::1 fd00::1 \
                  64:ff9b::a00:1 2002:a00:1::";
    for written in others.split_whitespace() {
        assert!(!is_permitted(written, &[]), "{written}");
    }
    for written in ["8.8.8.8", "172.32.0.1:8443", "2606:4700::1", "::ffff:8.8.8.8"] {
        assert!(is_permitted(written, &[]), "{written}");
    }
    let range = [AllowedHost::parse("10.0.0.0/8").unwrap()];
    assert!(is_permitted("::ffff:a00:1", &range) && !is_permitted("169.254.1.1", &range));
}

#[test]
fn of_a_name_with_mixed_addresses_only_the_public_ones_are_used() {
    let [private, public] = ["10.0.0.1:443", "8.8.8.8:443"].map(|it| it.parse().unwrap());
    let (target, _) = Target::parse("a.test", 443).unwrap();
    assert_eq!(target.permitted(vec![private, public], &[]).unwrap(), [public]);
}

#[test]
fn a_target_is_a_host_with_a_port_or_a_url() {
    for (written, host, port) in [
        (" Example.COM ", "example.com", 1),
        ("bücher.test:443", "xn--bcher-kva.test", 443),
        ("https://example.com:8443/a?b", "example.com", 8443),
        ("[::1]:80", "::1", 80),
    ] {
        let (target, _) = Target::parse(written, 1).unwrap();
        assert_eq!((target.host.as_str(), target.port), (host, port));
    }
    for wrong in ["a b", "a\nb", "a:0", "a:70000", "a:b", "/a"] {
        assert!(Target::parse(wrong, 1).is_err(), "{wrong}");
    }
}

#[test]
fn the_longest_suffix_wins_and_https_is_preferred() {
    let services = json!([[["uk"], ["http://a/", "https://a/"]], [["CO.uk"], ["http://b/"]]]);
    let bootstrap: rdap::Bootstrap = serde_json::from_value(json!({ "services": services })).unwrap();
    let bases = ["x.uk", "x.co.uk", "xco.uk", "x.duk"].map(|domain| bootstrap.base(domain));
    assert_eq!(bases, [Some("https://a/"), Some("http://b/"), Some("https://a/"), None]);
}

#[test]
fn dates_are_read_as_registries_write_them() {
    let forms = "2031-01-02T19:10:31Z|2031-01-02T10:00:39.881923Z|2031-01-03T01:00:39+03:00|2031-01-02T10:00:00|\
                 02-jan-2031|02-Jan-2031 10:00:00 UTC|2031-01-02|2031-01-02 10:00:00 CLST|2031.01.02|2.1.2031|\
                 02/01/2031|20310102|2031/01/02 01:05:01 (+0900)|2031-Jan-02|January 2, 2031|2 Jan 2031|\
                 2031. 01. 02.|Thu Jan 2 23:59:59 GMT 2031";
    for form in forms.split('|') {
        assert_eq!(date(form).map(|it| it.to_string()).as_deref(), Some("2031-01-02"), "{form}");
    }
    for wrong in ["", "never", "02-01-31", "2031-13-45"] {
        assert_eq!(date(wrong), None, "{wrong}");
    }
}

#[test]
fn whois_layouts_give_the_same_facts() {
    for answer in [
        "   Registrar: R Ltd\r\n   Registrar URL: http://r.test\r\n   Registry Expiry Date: 2031-01-02\r\n   \
         Name Server: ns.a.test\r\n\r\nIf a name is not found, it is available.",
        "    Registrar:\n        R Ltd\n        URL: http://r.test\n\n    Relevant dates:\n        \
         Expiry date:  2031-01-02\n\n    Name servers:\n        ns.a.test  2001:db8::1\n",
        "% expires: never\nregistrar.....: R Ltd\npaid-till:2031-01-02\nnserver: ns.a.test 192.0.2.1\n",
        "[Registrar]  R Ltd\n[Expires on]  2031-01-02\n[Name Server]  ns.a.test\n",
        "Expire Date: 2031-01-02\n\nRegistrar\n  Name:   R Ltd\n\nName Servers:\n  DNS:  ns.a.test\n",
    ] {
        let found = whois::read(answer).unwrap().unwrap();
        let facts = json!([found.registrar, found.expires, found.nameservers]);
        assert_eq!(facts, json!(["R Ltd", "2031-01-02", ["ns.a.test"]]), "{answer}");
    }
}

#[test]
fn a_whois_refusal_does_not_pass_for_a_free_name() {
    for free in ["No match for \"A.TEST\".", "Domain: a.test\nStatus:\t\tfree", "%% NOT FOUND"] {
        assert_eq!(whois::read(free).unwrap(), None, "{free}");
    }
    for refusal in ["", "Requests of this client are not permitted.", "% Query rate exceeded"] {
        assert!(whois::read(refusal).is_err(), "{refusal}");
    }
}

#[test]
fn some_registries_want_their_own_query() {
    let queries =
        ["whois.verisign-grs.com", "whois.denic.de", "whois.jprs.jp", "whois.mx"].map(|it| whois::query(it, "a"));
    assert_eq!(queries, ["domain a", "-T dn,ace a", "a/e", "a"]);
}
