//! What the router answers.

/// Slot names with their values, cut from the request as it was typed.
pub type Inputs = Vec<(String, String)>;

/// The best match by keywords and names alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeywordHit {
    pub route: usize,
    /// The length in characters of the route's longest keyword in the request, plus 10 if its name is there.
    pub score: u32,
    pub is_named: bool,
    pub inputs: Inputs,
}

/// The evidence for a choice. Only `Template` and `Keyword` are more than a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The whole request is an example or a keyword, with its slots filled, or is just the name.
    Template,
    Keyword,
    /// Only the route's name occurs in the request.
    Name,
    Similarity,
    Embedding,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub route: usize,
    pub basis: Basis,
    /// From 0 to 1.
    pub score: f32,
    pub inputs: Inputs,
    pub doubts: Doubts,
}

/// What speaks against acting on a choice, whatever its basis.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Doubts {
    /// The request speaks of the keyword, and does not plainly order it.
    pub is_mention: bool,
    /// A slot for a name holds more than one, such as a time.
    pub has_loose_value: bool,
    /// Another clause, which asks for something else.
    pub unserved: Option<String>,
    /// A fixed word of the example that gave the inputs, for which the request has another.
    pub replaced: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub route: usize,
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub choice: Option<Choice>,
    /// Best first, at most eight, also on abstaining. A route that the request negates is not among them.
    pub candidates: Vec<Candidate>,
    /// One sentence on why it chose or abstained.
    pub reason: String,
}
