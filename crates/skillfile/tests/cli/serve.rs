use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Home, Running, eventually, tool_call};

#[test]
fn it_serves_at_the_url_that_it_prints_until_a_signal() {
    let home = Home::new().skill("s", "emit(text=\"served\")");
    for (command, signal) in [("serve", Signal::TERM), ("dashboard", Signal::INT)] {
        let mut server = Running::start(home.command(&[command, "--port", "0"]));
        server.read_until("http://");
        let address = server.read_until("/rpc\n").replace("/rpc\n", "");
        let body = tool_call("execute_skill", json!({ "name": "s" })).to_string();
        let headers = format!("Host: {address}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        let mut stream = TcpStream::connect(&address).unwrap();
        write!(stream, "POST /rpc HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n{body}").unwrap();
        let reply = io::read_to_string(stream).unwrap();
        assert!(reply.contains("served"), "{reply}");
        server.signal(signal);
        server.finish().exits(0);
    }
    assert_eq!(home.run(&["health"]).json()["totalFires"], 2);
}

#[test]
fn what_stops_the_start_is_named() {
    let home = Home::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    home.run(&["serve", "--port", &port]).exits(1).prints("").complains(&[&port]);
    home.run(&["serve", "--port", "0", "--config", "gone.json"]).exits(1).complains(&["gone.json"]);
    home.run(&["mcp", "--connectors", "gone.json"]).exits(1).complains(&["gone.json"]);
}

#[test]
fn mcp_ends_with_its_input_or_at_a_signal() {
    let home = Home::new();
    home.run(&["mcp"]).exits(0).prints("");

    let mut command = home.command(&["mcp"]);
    command.stdin(Stdio::piped());
    let mut server = Running::start(command);
    writeln!(server.child().stdin.as_ref().unwrap(), "{}", tool_call("skill_list", json!({}))).unwrap();
    server.read_until("\n");
    server.signal(Signal::TERM);
    assert!(eventually(|| server.child().try_wait().unwrap()).success());
}
