//! One question to one resolver, with no cache and no hosts file in between.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use hickory_proto::op::{Header, Message, MessageType, Query, ResponseCode};
use hickory_proto::rr::{self, Name, RData};
use hickory_proto::serialize::binary::BinDecodable;
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

use super::record::{Content, RecordType};

const TIMEOUT: Duration = Duration::from_secs(3);
const RESEND_AFTER: Duration = Duration::from_secs(1);
const MAX_DATAGRAM: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Resolved,
    /// The name exists, with no record of this type.
    NoData,
    Nxdomain,
    CnameLoop,
    Servfail,
    Refused,
    Timeout,
    /// `Answer::error` says what it was.
    Error,
}

impl Status {
    /// Whether it says something of the name, rather than of the resolver.
    pub(super) fn is_an_answer(self) -> bool {
        matches!(self, Self::Resolved | Self::NoData | Self::Nxdomain | Self::CnameLoop)
    }
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: Status,
    /// Sorted, since an answer is a set.
    pub(super) values: Vec<Content>,
    /// The names that were followed, in order.
    pub(super) cnames: Vec<String>,
    /// How long the resolver will go on saying so.
    pub(super) ttl: Option<u32>,
    pub(super) error: Option<String>,
    pub(super) took: Duration,
}

impl Answer {
    fn empty(status: Status, error: Option<String>) -> Self {
        Self { status, values: Vec::new(), cnames: Vec::new(), ttl: None, error, took: Duration::ZERO }
    }
}

pub(super) async fn ask(resolver: SocketAddr, name: &str, kind: RecordType) -> Answer {
    let started = Instant::now();
    let answer = match timeout(TIMEOUT, exchange(resolver, name, kind)).await {
        Ok(Ok(reply)) => read(&reply, name, kind),
        Ok(Err(error)) => Answer::empty(Status::Error, Some(error.to_string())),
        Err(_) => Answer::empty(Status::Timeout, None),
    };
    Answer { took: started.elapsed(), ..answer }
}

async fn exchange(resolver: SocketAddr, name: &str, kind: RecordType) -> io::Result<Message> {
    let mut name = Name::from_labels(name.split('.').map(str::as_bytes)).map_err(io::Error::other)?;
    name.set_fqdn(true);
    let mut question = Message::query();
    question.metadata.recursion_desired = true;
    question.add_query(Query::query(name, wire_type(kind)));
    let bytes = question.to_vec().map_err(io::Error::other)?;

    let local: IpAddr = if resolver.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((local, 0)).await?;
    socket.connect(resolver).await?;
    loop {
        socket.send(&bytes).await?;
        match timeout(RESEND_AFTER, receive(&socket, &question)).await {
            Ok(reply) => match reply? {
                Some(reply) => return Ok(reply),
                None => return over_tcp(resolver, &bytes).await,
            },
            Err(_) => continue,
        }
    }
}

/// `None` if the reply is truncated. A datagram that answers another question is passed over.
async fn receive(socket: &UdpSocket, question: &Message) -> io::Result<Option<Message>> {
    loop {
        let mut datagram = Vec::with_capacity(MAX_DATAGRAM);
        socket.recv_buf(&mut datagram).await?;
        let Ok(Header { metadata, .. }) = Header::from_bytes(&datagram) else { continue };
        if metadata.id != question.metadata.id || metadata.message_type != MessageType::Response {
            continue;
        }
        // It may be cut in the middle of a record.
        if metadata.truncation {
            return Ok(None);
        }
        let reply = Message::from_vec(&datagram).map_err(io::Error::other)?;
        if reply.queries.is_empty() || reply.queries == question.queries {
            return Ok(Some(reply));
        }
    }
}

async fn over_tcp(resolver: SocketAddr, question: &[u8]) -> io::Result<Message> {
    let mut stream = TcpStream::connect(resolver).await?;
    let length = u16::try_from(question.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), question].concat()).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await?;
    Message::from_vec(&reply).map_err(io::Error::other)
}

pub(super) fn read(reply: &Message, name: &str, kind: RecordType) -> Answer {
    let mut answer = match reply.metadata.response_code {
        ResponseCode::NoError => Answer::empty(Status::NoData, None),
        ResponseCode::NXDomain => Answer::empty(Status::Nxdomain, None),
        ResponseCode::ServFail => return Answer::empty(Status::Servfail, None),
        ResponseCode::Refused => return Answer::empty(Status::Refused, None),
        other => return Answer::empty(Status::Error, Some(other.to_string())),
    };
    let values_at = |owner: &str, kind| {
        let records = reply.answers.iter().filter(|it| it.record_type() == wire_type(kind) && text(&it.name) == owner);
        records.filter_map(|record| content(&record.data)).collect::<Vec<_>>()
    };
    loop {
        let owner = answer.cnames.last().map_or(name, String::as_str);
        answer.values = values_at(owner, kind);
        let Some(next) = values_at(owner, RecordType::Cname).pop().filter(|_| answer.values.is_empty()) else { break };
        if next.text == name || answer.cnames.contains(&next.text) {
            return Answer { status: Status::CnameLoop, ..answer };
        }
        answer.cnames.push(next.text);
    }
    answer.values.sort();
    if answer.values.is_empty() {
        answer.ttl = reply.authorities.iter().find_map(|record| match &record.data {
            RData::SOA(soa) => Some(record.ttl.min(soa.minimum)),
            _ => None,
        });
    } else {
        (answer.status, answer.ttl) = (Status::Resolved, reply.answers.iter().map(|record| record.ttl).min());
    }
    answer
}

fn content(data: &RData) -> Option<Content> {
    Some(match data {
        RData::A(address) => Content::plain(address.0.to_string()),
        RData::CNAME(target) => Content::plain(text(&target.0)),
        RData::MX(mx) => Content { priority: Some(mx.preference), text: text(&mx.exchange) },
        RData::TXT(txt) => Content::plain(String::from_utf8_lossy(&txt.txt_data.concat()).into()),
        _ => return None,
    })
}

fn text(name: &Name) -> String {
    let labels: Vec<_> = name.iter().map(String::from_utf8_lossy).collect();
    if labels.is_empty() { ".".to_owned() } else { labels.join(".").to_ascii_lowercase() }
}

fn wire_type(kind: RecordType) -> rr::RecordType {
    match kind {
        RecordType::A => rr::RecordType::A,
        RecordType::Cname => rr::RecordType::CNAME,
        RecordType::Mx => rr::RecordType::MX,
        RecordType::Txt => rr::RecordType::TXT,
    }
}
