//! What PostgreSQL needs in order to take our queries.

/// The functions and operators of SQLite that the queries use. JSON is kept as text, since `jsonb` would reorder keys
/// and refuse `\u0000`.
pub(super) const WORDS_OF_SQLITE: &str = r#"
    CREATE FUNCTION iif(boolean, anycompatible, anycompatible) RETURNS anycompatible
        LANGUAGE sql IMMUTABLE AS 'SELECT CASE WHEN $1 THEN $2 ELSE $3 END';
    CREATE FUNCTION unixepoch() RETURNS bigint STABLE RETURN floor(extract(epoch FROM statement_timestamp()));
    CREATE FUNCTION as_json(text) RETURNS json IMMUTABLE RETURN CAST(replace($1, '\u0000', '\ufffd') AS json);
    CREATE FUNCTION json_each(text) RETURNS TABLE (value text) IMMUTABLE ROWS 8
        BEGIN ATOMIC SELECT json_array_elements_text(as_json($1)); END;
    CREATE FUNCTION json_field(text, text) RETURNS text IMMUTABLE RETURN CAST(as_json($1) -> $2 AS text);
    CREATE FUNCTION json_item(text, integer) RETURNS text IMMUTABLE RETURN CAST(as_json($1) -> $2 AS text);
    CREATE FUNCTION json_text(text, text) RETURNS text IMMUTABLE RETURN as_json($1) ->> $2;
    CREATE FUNCTION itself(text) RETURNS text IMMUTABLE RETURN $1;
    CREATE OPERATOR -> (FUNCTION = json_field, LEFTARG = text, RIGHTARG = text);
    CREATE OPERATOR -> (FUNCTION = json_item, LEFTARG = text, RIGHTARG = integer);
    CREATE OPERATOR ->> (FUNCTION = json_text, LEFTARG = text, RIGHTARG = text);
    CREATE OPERATOR + (FUNCTION = itself, RIGHTARG = text);
    "#;

/// It numbers the parameters, drops `INDEXED BY`, and respells `INSERT OR IGNORE`.
pub(super) fn translate(sql: &str) -> String {
    let mut rest = sql.trim();
    let ignoring = rest.strip_prefix("INSERT OR IGNORE");
    let (mut out, mut highest, mut quote) = (ignoring.map_or("", |_| "INSERT").to_owned(), 0, None);
    rest = ignoring.unwrap_or(rest);
    while let Some(letter) = rest.chars().next() {
        if let Some(index) = rest.strip_prefix("INDEXED BY ").filter(|_| quote.is_none()) {
            rest = index.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
            continue;
        }
        rest = &rest[letter.len_utf8()..];
        match letter {
            '?' if quote.is_none() => {
                let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
                let number = digits.parse().unwrap_or(highest + 1);
                out.push_str(&format!("${number}"));
                (highest, rest) = (highest.max(number), after);
                continue;
            }
            '\'' | '"' if quote.is_none_or(|open| open == letter) => quote = quote.xor(Some(letter)),
            _ => {}
        }
        out.push(letter);
    }
    out + ignoring.map_or("", |_| " ON CONFLICT DO NOTHING")
}

#[cfg(test)]
#[test]
fn only_syntax_is_translated() {
    assert_eq!(
        translate("INSERT OR IGNORE INTO t SELECT ?2, ?, '?''\"', ?1 FROM u INDEXED BY by_x WHERE ?"),
        "INSERT INTO t SELECT $2, $3, '?''\"', $1 FROM u  WHERE $4 ON CONFLICT DO NOTHING"
    );
}
