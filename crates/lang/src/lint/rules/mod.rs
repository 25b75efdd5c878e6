//! One rule a file.

mod colon_kwarg_syntax;
mod indentation;
mod invalid_conditional_syntax;
mod malformed_op_grammar;
mod parse_error;
mod reserved_keyword;
mod secret_dynamic_name;
mod shell_binary_not_allowed;
mod single_equals;
mod status_disabled;
mod unsafe_shell_disabled;

use super::rule::Rule;

pub(super) static ALL: &[Rule] = &[
    colon_kwarg_syntax::RULE,
    indentation::RULE,
    invalid_conditional_syntax::RULE,
    malformed_op_grammar::RULE,
    parse_error::RULE,
    reserved_keyword::RULE,
    secret_dynamic_name::RULE,
    shell_binary_not_allowed::RULE,
    single_equals::RULE,
    status_disabled::RULE,
    unsafe_shell_disabled::RULE,
];

/// Errors that no change to the ops can mend.
pub(super) const LIFTED_BY_OPERATOR: [&str; 3] =
    [shell_binary_not_allowed::RULE.id, status_disabled::RULE.id, unsafe_shell_disabled::RULE.id];
