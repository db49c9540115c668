//! Whether a tool reads or writes. What is not recognisably a read is a write.

use serde::{Deserialize, Serialize};
use serde_json::Value;

const READS: &str = "get list read search find fetch query describe show view lookup retrieve \
    count inspect browse preview whoami";
/// Verbs wherever they stand in a name.
const WRITES: &str = "create delete remove update write send add insert upsert modify edit put \
    destroy purge erase wipe clear reset revoke cancel rename move publish approve reject execute \
    exec submit overwrite replace append save mark disable enable install uninstall kill terminate";
/// After a reading verb these are nouns, as in `get_post` and `list_merge_requests`.
const WRITES_OR_NOUNS: &str = "set post run merge commit push patch deploy upload download import \
    export archive close open start stop restart trigger invite assign reply share transfer pay \
    refund charge buy sell place book schedule copy duplicate sync apply drop restore complete \
    generate make manage toggle subscribe unsubscribe follow lock unlock pin star fork click";
const CONJUNCTIONS: &str = "and or then";

/// The last word of a parameter that names a place on the gateway's own machine.
const PLACES: &str = "path paths pathname dir dirs dirname directory directories folder file files \
    filename filenames filepath filepaths cwd workdir outdir outfile";
const OTHER_PATHS: &str = "json url uri x";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runs {
    Remote,
    /// As a process on the gateway's machine.
    Local,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remark {
    /// The annotation, which decided, says one thing and the name the other.
    NameDisagrees,
    /// This parameter reaches the gateway's files.
    HostPath(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    pub effect: Effect,
    pub remark: Option<Remark>,
}

/// `read_only` is the tool's `readOnlyHint`.
pub fn classify(name: &str, read_only: Option<bool>, schema: &Value, runs: Runs) -> Class {
    if runs == Runs::Local
        && let Some(parameter) = host_path(schema)
    {
        return Class { effect: Effect::Write, remark: Some(Remark::HostPath(parameter.clone())) };
    }
    let annotated = read_only.map(|reads| if reads { Effect::Read } else { Effect::Write });
    let named = by_name(&words(name), schema);
    let disagrees = annotated.zip(named).is_some_and(|(annotated, named)| annotated != named);
    Class {
        effect: annotated.or(named).unwrap_or(Effect::Write),
        remark: disagrees.then_some(Remark::NameDisagrees),
    }
}

fn by_name(words: &[String], schema: &Value) -> Option<Effect> {
    if words.iter().any(|word| among(WRITES, word)) {
        return Some(Effect::Write);
    }
    let first_verb = |clause: &[String]| {
        clause.iter().find_map(|word| {
            let reads = among(READS, word).then_some(Effect::Read);
            reads.or(among(WRITES_OR_NOUNS, word).then_some(Effect::Write))
        })
    };
    let clauses: Vec<_> = words.split(|word| among(CONJUNCTIONS, word)).map(first_verb).collect();
    if clauses.contains(&Some(Effect::Write)) {
        return Some(Effect::Write);
    }
    // A query in SQL can do anything.
    let takes_sql = words.iter().any(|word| word == "query")
        && (words.iter().any(|word| word == "sql") || schema["properties"].get("sql").is_some());
    (!takes_sql && !clauses.contains(&None)).then_some(Effect::Read)
}

/// Looks at every depth, and so in `$defs` too.
fn host_path(schema: &Value) -> Option<&String> {
    match schema {
        Value::Object(keywords) => {
            let mut parameters = schema["properties"].as_object().into_iter().flatten();
            let own = parameters.find(|(name, schema)| names_a_place(name, schema));
            own.map(|(name, _)| name).or_else(|| keywords.values().find_map(host_path))
        }
        Value::Array(branches) => branches.iter().find_map(host_path),
        _ => None,
    }
}

fn names_a_place(name: &str, schema: &Value) -> bool {
    let holds_text = !matches!(schema["type"].as_str(), Some("boolean" | "integer" | "number"));
    holds_text
        && match &words(name)[..] {
            [.., kind, last] if last == "path" => !among(OTHER_PATHS, kind),
            [.., kind, last] if last == "name" => kind == "file" || kind == "dir",
            [first, to, ..] if first == "path" && to == "to" => true,
            [.., last] => among(PLACES, last),
            [] => false,
        }
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Splits on separators and camelCase: `getHTTPStatus` is `get`, `http`, `status`.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let after_capital = at > 0 && letters[at - 1].is_uppercase();
        let before_small = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && (!after_capital || before_small) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
