//! The six tools, as a model or an author reads of them.

use super::record::RecordType;
use crate::tool::Kind::{Flag, Integer, OneOf, Text};
use crate::tool::{Access, Declaration, Parameter};

#[derive(Clone, Copy)]
pub(super) enum Action {
    List,
    Create,
    Find,
    Update,
    Validate,
    CheckPropagation,
}

const ZONE: Parameter =
    Parameter("domain", Text, "The zone, such as example.com. It must be the configured one, which is the default.");
const TYPE: Parameter = Parameter("type", OneOf(&RecordType::NAMES), "The record's type.");
const NAME: Parameter =
    Parameter("name", Text, "The record's name: a label such as api, the whole name, or @ for the zone itself.");
const VALUE: Parameter =
    Parameter("value", Text, "An IPv4 address for A, a host name for CNAME and MX, or plain text for TXT.");
const HOST: Parameter = Parameter("domain", Text, "The name to look up, such as api.example.com, within the zone.");
const EXPECTED: Parameter = Parameter("expected_value", Text, "The address, host name or text that it should have.");

pub(super) const TOOLS: &[Declaration<Action>] = &[
    Declaration {
        action: Action::List,
        name: "list_dns_records",
        description: "Lists every DNS record of the zone, each with its record_id, type, name, value and ttl.",
        access: Access::Reads,
        required: &[],
        optional: &[ZONE],
    },
    Declaration {
        action: Action::Create,
        name: "create_dns_record",
        description: "Adds an A, CNAME, MX or TXT record to the zone. It never replaces one: to change a value, use \
                      find_dns_record and then update_dns_record.",
        access: Access::Adds,
        required: &[TYPE, NAME, VALUE],
        optional: &[
            ZONE,
            Parameter("priority", Integer(0, 65535), "For MX only. The default is 10."),
            Parameter("ttl", Integer(1, 86400), "In seconds, from 60. The default, 1, means automatic."),
            Parameter("proxied", Flag, "For A and CNAME only: send traffic through Cloudflare. The default is false."),
        ],
    },
    Declaration {
        action: Action::Find,
        name: "find_dns_record",
        description: "Finds the record of a type and name, and gives its record_id and value. If several match, it \
                      gives them as `records` instead.",
        access: Access::Reads,
        required: &[TYPE, NAME],
        optional: &[ZONE],
    },
    Declaration {
        action: Action::Update,
        name: "update_dns_record",
        description: "Changes the value of an A, CNAME, MX or TXT record, and keeps its other settings.",
        access: Access::Overwrites,
        required: &[Parameter("record_id", Text, "As find_dns_record or list_dns_records gave it."), VALUE],
        optional: &[Parameter("priority", Integer(0, 65535), "For MX only. The default is the present one.")],
    },
    Declaration {
        action: Action::Validate,
        name: "validate_dns",
        description: "Checks that a name of the zone resolves to the expected value. After a change, resolvers may \
                      give the old answer until its ttl has passed.",
        access: Access::Reads,
        required: &[HOST, EXPECTED],
        optional: &[Parameter("type", OneOf(&RecordType::NAMES), "The default follows from the expected value.")],
    },
    Declaration {
        action: Action::CheckPropagation,
        name: "check_propagation",
        description: "Asks several public resolvers for a name of the zone, and tells what each says and whether all \
                      agree.",
        access: Access::Reads,
        required: &[HOST],
        optional: &[
            EXPECTED,
            Parameter("type", OneOf(&RecordType::NAMES), "The default follows from the expected value, or else is A."),
        ],
    },
];
