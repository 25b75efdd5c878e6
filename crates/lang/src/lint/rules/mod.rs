//! One rule a file.

mod address_routed_wake;
mod append_structured_to_string;
mod append_to_non_list;
mod body_template_detected;
mod circular_dependency;
mod colon_kwarg_syntax;
mod connector_as_tool;
mod credential_in_args;
mod deprecated_addressed_to;
mod deprecated_substitution_shape;
mod disabled_skill_reference;
mod disallowed_tool;
mod draft_with_trigger;
mod dynamic_shell_binary;
mod emit_with_template;
mod filter_argument;
mod foreach_local_accumulator_target;
mod http_host_not_allowed;
mod indentation;
mod inline_of_procedural_skill;
mod invalid_conditional_syntax;
mod invalid_cron;
mod legacy_frontmatter_header;
mod llm_answer_form;
mod malformed_op_grammar;
mod missing_braces;
mod missing_builtin_arg;
mod missing_default_target;
mod missing_dependency;
mod missing_required_connector_arg;
mod missing_skill_input;
mod misspelt_header;
mod model_not_configured;
mod no_arithmetic;
mod no_entry_target;
mod no_targets;
mod object_iteration_advisory;
mod open_question;
mod orphan_target;
mod output_agent_target_no_connector;
mod output_agent_target_no_emit;
mod parallel_shared_write;
mod parse_error;
mod remote_result_needs_parse;
mod reserved_keyword;
mod schedule_needs_input;
mod secret_dynamic_name;
mod secret_undeclared;
mod secret_use_only;
mod set_of_a_call;
mod shell_binary_not_allowed;
mod shell_operator;
mod single_equals;
mod skill_name_collision;
mod space_separated_vars;
mod state_append_not_kept;
mod state_never_kept;
mod state_shadowed;
mod status_disabled;
mod template_looks_like_target;
mod transcript_footgun;
mod trigger_not_invocable;
mod unbounded_no_deadline;
mod unconfirmed_mutation;
mod undeclared_var;
mod unexported_final_var_access;
mod unindented_op;
mod uninitialized_append;
mod unknown_builtin_arg;
mod unknown_capability;
mod unknown_connector;
mod unknown_connector_arg;
mod unknown_data_read_arg;
mod unknown_file_encoding;
mod unknown_filter;
mod unknown_llm_arg;
mod unknown_llm_model;
mod unknown_returns_ref;
mod unknown_skill_input;
mod unknown_skill_reference;
mod unknown_template_reference;
mod unknown_tool_on_connector;
mod unparsed_json_field_access;
mod unquoted_substitution_in_kwarg_value;
mod unsafe_shell_ambiguous_subst;
mod unsafe_shell_disabled;
mod unsafe_shell_op;
mod unsafe_shell_unescaped_subst;
mod unset_template_var;
mod unused_augmenting_header;
mod unverified_qualified_tool;
mod unwired_primary_connector;
mod used_before_bound;
mod used_outside_loop;
mod vars_space_separated;
mod yaml_front_matter;

use super::rule::Rule;

pub(super) static ALL: &[Rule] = &[
    address_routed_wake::RULE,
    append_structured_to_string::RULE,
    append_to_non_list::RULE,
    body_template_detected::RULE,
    circular_dependency::RULE,
    colon_kwarg_syntax::RULE,
    connector_as_tool::RULE,
    credential_in_args::RULE,
    deprecated_addressed_to::RULE,
    deprecated_substitution_shape::RULE,
    disabled_skill_reference::RULE,
    disallowed_tool::RULE,
    draft_with_trigger::RULE,
    dynamic_shell_binary::RULE,
    emit_with_template::RULE,
    filter_argument::RULE,
    foreach_local_accumulator_target::RULE,
    http_host_not_allowed::RULE,
    indentation::RULE,
    inline_of_procedural_skill::RULE,
    invalid_conditional_syntax::RULE,
    invalid_cron::RULE,
    legacy_frontmatter_header::RULE,
    llm_answer_form::RULE,
    malformed_op_grammar::RULE,
    missing_braces::RULE,
    missing_builtin_arg::RULE,
    missing_default_target::RULE,
    missing_dependency::RULE,
    missing_required_connector_arg::RULE,
    missing_skill_input::RULE,
    misspelt_header::RULE,
    model_not_configured::RULE,
    no_arithmetic::RULE,
    no_entry_target::RULE,
    no_targets::RULE,
    object_iteration_advisory::RULE,
    open_question::RULE,
    orphan_target::RULE,
    output_agent_target_no_connector::RULE,
    output_agent_target_no_emit::RULE,
    parallel_shared_write::RULE,
    parse_error::RULE,
    remote_result_needs_parse::RULE,
    reserved_keyword::RULE,
    schedule_needs_input::RULE,
    secret_dynamic_name::RULE,
    secret_undeclared::RULE,
    secret_use_only::RULE,
    set_of_a_call::RULE,
    shell_binary_not_allowed::RULE,
    shell_operator::RULE,
    single_equals::RULE,
    skill_name_collision::RULE,
    space_separated_vars::RULE,
    state_append_not_kept::RULE,
    state_never_kept::RULE,
    state_shadowed::RULE,
    status_disabled::RULE,
    template_looks_like_target::RULE,
    transcript_footgun::RULE,
    trigger_not_invocable::RULE,
    unbounded_no_deadline::RULE,
    unconfirmed_mutation::RULE,
    undeclared_var::RULE,
    unexported_final_var_access::RULE,
    unindented_op::RULE,
    uninitialized_append::RULE,
    unknown_builtin_arg::RULE,
    unknown_capability::RULE,
    unknown_connector::RULE,
    unknown_connector_arg::RULE,
    unknown_data_read_arg::RULE,
    unknown_file_encoding::RULE,
    unknown_filter::RULE,
    unknown_llm_arg::RULE,
    unknown_llm_model::RULE,
    unknown_returns_ref::RULE,
    unknown_skill_input::RULE,
    unknown_skill_reference::RULE,
    unknown_template_reference::RULE,
    unknown_tool_on_connector::RULE,
    unparsed_json_field_access::RULE,
    unquoted_substitution_in_kwarg_value::RULE,
    unsafe_shell_ambiguous_subst::RULE,
    unsafe_shell_disabled::RULE,
    unsafe_shell_op::RULE,
    unsafe_shell_unescaped_subst::RULE,
    unset_template_var::RULE,
    unused_augmenting_header::RULE,
    unverified_qualified_tool::RULE,
    unwired_primary_connector::RULE,
    used_before_bound::RULE,
    used_outside_loop::RULE,
    vars_space_separated::RULE,
    yaml_front_matter::RULE,
];

/// Errors that no change to the ops can mend.
pub(super) const LIFTED_BY_OPERATOR: [&str; 3] =
    [shell_binary_not_allowed::RULE.id, status_disabled::RULE.id, unsafe_shell_disabled::RULE.id];
