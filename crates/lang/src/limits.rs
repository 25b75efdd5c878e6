//! The bounds that keep every parse and every run finite. The manual's table of limits is made from them.

const MIB: usize = 1 << 20;

pub const SOURCE_BYTES: usize = 4 * MIB;
/// Of blocks, brackets, parentheses and filter arguments in a source.
pub const SOURCE_NESTING: usize = 64;
/// The parser gives up after this many errors.
pub const PARSE_ERRORS: usize = 500;
pub const VALUE_BYTES: usize = 64 * MIB;
pub const VALUE_NESTING: usize = 128;
/// Of skills that run one inside the other, whatever the operator allows.
pub const SKILL_NESTING: usize = 64;
/// Of the iterations and targets that one run has going at once.
pub const BRANCHES: usize = 1024;
/// Of parallel loops and targets inside each other, children included. Those further in run serially.
pub const BRANCH_NESTING: usize = 8;
pub const RETRIES: u8 = 10;
/// Of the body of an HTTP response.
pub const HTTP_BODY_BYTES: usize = 16 * MIB;
/// Of all the variables of one skill together.
pub const VARIABLE_BYTES: usize = 512 * MIB;
/// Of all that one skill emits.
pub const OUTPUT_BYTES: usize = 64 * MIB;
/// Of one run, children included. An op is one step, plus one for each [`BYTES_PER_STEP`] it builds or scans.
pub const STEPS: u64 = 100_000_000;
pub const BYTES_PER_STEP: usize = 128;
/// What an effect or a child skill counts as.
pub const STEPS_PER_EFFECT: u64 = 100;
