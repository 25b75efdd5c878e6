use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::*;

const MODELS: [Vendor; 3] = [Vendor::OpenAi, Vendor::Anthropic, Vendor::Gemini];

fn tool(schema: &Json) -> ToolSpec {
    ToolSpec { name: "t".into(), description: "d".into(), parameters: Value::from_serialize(schema) }
}

fn json_of(value: &Value) -> Json {
    serde_json::from_str(&value.to_json()).unwrap()
}

fn shown(schema: &Json) -> Json {
    json_of(&declare(&tool(schema), Vendor::Anthropic))["input_schema"].take()
}

#[test]
fn every_name_becomes_legal_and_keeps_its_result_among_others() {
    let (long, longer) = ("x".repeat(64), ["x".repeat(65), "x".repeat(66)]);
    let names = ["a-b", "a_b", "a.b", "a b", "a_.b", "a._b", "天气", "日历", "3d", "-x", "", "_é", &long];
    let names: Vec<&str> = names.into_iter().chain(longer.iter().map(String::as_str)).collect();
    let legal = legal_names(names.clone());
    assert_eq!(legal[..3], ["a-b", "a_b", "a__b"]);
    assert_eq!(legal[12], long);
    assert!(legal[3].starts_with("a_b_") && legal[6].starts_with("tool_") && legal[8].starts_with("tool_3d_"));
    for (name, result) in names.iter().zip(&legal) {
        assert!(result.len() <= 64 && result.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'), "{result}");
        assert!(result.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{result}");
        assert_eq!(legal_names([*name])[0], *result);
        assert_eq!(legal.iter().filter(|other| *other == result).count(), 1);
    }
}

#[test]
fn a_legal_name_wins_a_collision() {
    let hashed = legal_names(["天气"]).remove(0);
    let legal = legal_names(["a.b", "天气", "a__b", &hashed, "a__b"]);
    assert_eq!((legal[2].as_str(), &legal[3]), ("a__b", &hashed));
    assert_eq!(legal.iter().collect::<std::collections::BTreeSet<_>>().len(), 5);
}

#[test]
fn each_vendor_has_its_shape_and_always_an_object() {
    let schema = json!({"type": "object", "properties": {}});
    let named = |field: &str| json!({"name": "t", "description": "d", field: schema});
    for (vendor, expected) in [
        (Vendor::OpenAi, json!({"type": "function", "function": named("parameters")})),
        (Vendor::Anthropic, named("input_schema")),
        (Vendor::Gemini, named("parametersJsonSchema")),
        (Vendor::Mcp, named("inputSchema")),
    ] {
        for given in [json!(null), json!(true), json!({}), json!({"type": ["object", "null"], "properties": null})] {
            assert_eq!(json_of(&declare(&tool(&given), vendor)), expected);
        }
    }
}

#[test]
fn a_plain_schema_is_shared_and_its_data_is_not_read_as_schema() {
    let data = json!({"$ref": "#", "type": "array"});
    let tool = tool(&json!({"type": "object", "properties": {"$ref": {"default": data, "enum": [data]}}}));
    let declared = declare(&tool, Vendor::Gemini);
    let both = (declared.get("parametersJsonSchema"), &tool.parameters);
    assert!(matches!(both, (Some(Value::Object(ours)), Value::Object(given)) if Arc::ptr_eq(ours, given)));
}

#[test]
fn references_are_inlined_for_models_and_kept_for_mcp() {
    let schema = json!({
        "type": "object",
        "properties": {
            "a": {"$ref": "#/$defs/a~1b%20c", "description": "near"},
            "b": {"anyOf": [{"$ref": "#/properties/a"}, {"$ref": "#/missing"}, {"$ref": "other.json#/x"}]},
        },
        "$defs": {"a/b c": {"type": "array", "description": "far"}},
    });
    let a = json!({"type": "array", "items": {}, "description": "near"});
    assert_eq!(shown(&schema), json!({"type": "object", "properties": {"a": a, "b": {"anyOf": [a, {}, {}]}}}));
    assert_eq!(json_of(&declare(&tool(&schema), Vendor::Mcp))["inputSchema"], schema);
}

#[test]
fn a_cycle_ends_in_its_type() {
    let node = |next: Json| json!({"type": "object", "properties": {"next": next}});
    let ended = node(json!({"type": "object"}));
    assert_eq!(shown(&node(json!({"$ref": "#"}))), ended);
    let reference = json!({"$ref": "#/definitions/n"});
    assert_eq!(shown(&json!({"$ref": "#/definitions/n", "definitions": {"n": node(reference)}})), ended);
}

#[test]
fn references_that_multiply_or_chain_stay_small() {
    for (levels, uses) in [(30, 10), (5000, 1)] {
        let level = |n: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
            let properties: Json = (0..uses).map(|i| (i.to_string(), next.clone())).collect();
            (n.to_string(), json!({"type": "object", "properties": properties}))
        };
        let tool = tool(&json!({"$ref": "#/$defs/0", "$defs": (0..levels).map(level).collect::<Json>()}));
        for vendor in MODELS {
            let declared = declare(&tool, vendor);
            let text = declared.to_json();
            assert!(text.len() < 200_000 && declared.depth() < 70 && !text.contains('$'), "{}", text.len());
        }
    }
}

#[test]
fn combinations_at_the_top_become_one_object() {
    let text = json!({"type": "string"});
    let case = |kind: &str| json!({"properties": {"kind": {"const": kind}, kind: text}, "required": ["kind", kind]});
    let kind = json!({"anyOf": [{"const": "id"}, {"const": "url"}]});
    assert_eq!(
        shown(&json!({"oneOf": [case("id"), case("url"), {"type": "null"}], "not": {}, "description": "Get."})),
        json!({
            "type": "object",
            "description": "Get. Give (kind, id) or (kind, url).",
            "properties": {"kind": kind, "id": text, "url": text},
            "required": ["kind"],
        })
    );
    let first = json!({"properties": {"a": text}, "required": ["a"], "additionalProperties": false});
    let second = json!({"allOf": [{"properties": {"a": {"minLength": 1}, "b": true}, "required": ["b", "a"]}]});
    let properties = json!({"a": {"type": "string", "minLength": 1}, "b": {}});
    assert_eq!(
        shown(&json!({"allOf": [first, second]})),
        json!({"type": "object", "properties": properties, "required": ["a", "b"]})
    );
}

#[test]
fn a_strict_schema_is_closed() {
    let given = json!({
        "properties": {"a": {"oneOf": [{"$ref": "#/$defs/b", "title": "B"}]}},
        "$defs": {"b": {"type": "object"}},
    });
    let strict = |vendor| json_of(&strict_schema(&Value::from_serialize(&given), vendor));
    let mut expected = json!({
        "properties": {"a": {"anyOf": [{"$ref": "#/$defs/b"}]}},
        "$defs": {"b": {"type": "object", "additionalProperties": false}},
        "additionalProperties": false,
    });
    assert_eq!((strict(Vendor::Gemini), strict(Vendor::Anthropic)), (given.clone(), expected.clone()));
    expected["required"] = json!(["a"]);
    assert_eq!(strict(Vendor::OpenAi), expected);
}
