//! `CREATE TABLE`, as people write it and as Hive and Spark show it.
//!
//! The two engines have many clauses, in several orders, and few say how files are read. So the parser is
//! asked for those few, and passes over the rest.

use std::collections::HashMap;
use std::path::Path;

use sqlparser::dialect::DatabricksDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::Token;

use crate::error::{AtPath, Error, Result};
use crate::model::{Column, Dialect, FileFormat};

/// What a `CREATE TABLE` statement says of a table's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ddl {
    /// Without its database.
    pub name: String,
    /// The fields of a stored row.
    pub columns: Vec<Column>,
    /// The partition keys, outermost first.
    pub partitions: Vec<String>,
    pub format: FileFormat,
    pub dialect: Dialect,
}

/// A statement's clauses, not yet checked. Those of `ROW FORMAT DELIMITED` are kept as the properties that they set.
#[derive(Default)]
struct Statement {
    name: String,
    columns: Vec<(String, String)>,
    partitions: Vec<String>,
    storage: String,
    properties: HashMap<String, String>,
}

impl Ddl {
    /// Reads a file's only `CREATE TABLE` or, where it has several, the one for the table in the directory `table`.
    pub fn read(path: &Path, table: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).at_path(path)?;
        let table = table.canonicalize().unwrap_or_else(|_| table.into());
        let name = table.file_name().unwrap_or_default().to_string_lossy();
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, &name).map_err(|error| error.or_at(path.display()))
    }

    pub fn parse(sql: &str, table: &str) -> Result<Self> {
        const HINT: &str = "give a file with the table's CREATE TABLE statement, as SHOW CREATE TABLE prints it";
        let mut found = statements(sql).map_err(|cause| Error::new(cause).hint(HINT))?;
        let named = found.iter().rposition(|statement| statement.name.eq_ignore_ascii_case(table));
        match named.or((found.len() == 1).then_some(0)) {
            Some(at) => found.swap_remove(at).check(),
            None if found.is_empty() => Err(Error::new("it has no CREATE TABLE with a list of columns").hint(HINT)),
            None => {
                let names: Vec<&str> = found.iter().map(|statement| &*statement.name).collect();
                Err(Error::new(format!("it creates {}, and none of them is `{table}`", names.join(", ")))
                    .hint("give a file with only this table's statement"))
            }
        }
    }
}

fn statements(sql: &str) -> Result<Vec<Statement>, ParserError> {
    let options = ParserOptions::new().with_unescape(false);
    let (mut parser, mut found) = (Parser::new(&DatabricksDialect {}).with_options(options).try_with_sql(sql)?, vec![]);
    while parser.peek_token_ref().token != Token::EOF {
        if !parser.parse_keyword(Keyword::CREATE) {
            parser.next_token();
            continue;
        }
        let modifiers = [Keyword::OR, Keyword::REPLACE, Keyword::EXTERNAL, Keyword::TEMPORARY];
        while parser.parse_one_of_keywords(&modifiers).is_some() {}
        if parser.parse_keyword(Keyword::TABLE) {
            let _ = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
            // Hive shows `db.table` inside one pair of backticks.
            let name = parser.parse_object_name(false)?.to_string().replace('`', "");
            if parser.peek_token_ref().token == Token::LParen {
                let name = name.rsplit('.').next().unwrap_or_default().into();
                let mut statement = Statement { name, columns: columns(&mut parser)?, ..Statement::default() };
                statement.read_clauses(&mut parser)?;
                found.push(statement);
            }
        }
    }
    Ok(found)
}

/// Each name in a list in brackets, with its type as it is spelled.
fn columns(parser: &mut Parser<'_>) -> Result<Vec<(String, String)>, ParserError> {
    let mut columns = Vec::new();
    parser.expect_token(&Token::LParen)?;
    loop {
        let is_constraint = parser.parse_keyword(Keyword::CONSTRAINT)
            || [Keyword::PRIMARY, Keyword::FOREIGN].iter().any(|&kind| parser.parse_keywords(&[kind, Keyword::KEY]));
        let name = if is_constraint { None } else { Some(parser.parse_identifier()?.value.replace("``", "`")) };
        let (mut kind, mut depth, mut is_in_type) = (String::new(), 0, true);
        let last = loop {
            let next = parser.next_token();
            match &next.token {
                Token::Comma | Token::RParen if depth == 0 => break next.token,
                Token::EOF => return parser.expected("`)` after the columns", next),
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                Token::Lt if is_in_type => depth += 1,
                Token::Gt if is_in_type => depth -= 1,
                Token::ShiftRight if is_in_type => depth -= 2,
                Token::Word(_) if depth == 0 && !kind.is_empty() => is_in_type = false,
                _ => {}
            }
            if is_in_type {
                kind += &next.token.to_string();
            }
        };
        columns.extend(name.map(|name| (name, kind)));
        if last == Token::RParen {
            return Ok(columns);
        }
    }
}

impl Statement {
    fn read_clauses(&mut self, parser: &mut Parser<'_>) -> Result<(), ParserError> {
        use Keyword::{
            AS, BY, CREATE, DEFINED, ESCAPED, FIELDS, INPUTFORMAT, NULL, PARTITIONED, SERDE, STORED, TERMINATED, USING,
        };
        let settings: [(&[Keyword], &str); 3] = [
            (&[FIELDS, TERMINATED, BY], "field.delim"),
            (&[ESCAPED, BY], "escape.delim"),
            (&[NULL, DEFINED, AS], "serialization.null.format"),
        ];
        while !matches!(parser.peek_token_ref().token, Token::EOF | Token::SemiColon) && !parser.peek_keyword(CREATE) {
            if parser.parse_keywords(&[PARTITIONED, BY]) {
                self.partitions = columns(parser)?.into_iter().map(|(name, _)| name.to_lowercase()).collect();
            } else if let Some((_, property)) = settings.iter().find(|(words, _)| parser.parse_keywords(words)) {
                self.properties.insert((*property).into(), unescape(&parser.parse_literal_string()?));
            } else if parser.parse_keywords(&[STORED, AS]) || parser.parse_one_of_keywords(&[USING, SERDE]).is_some() {
                let _ = parser.parse_keyword(INPUTFORMAT);
                self.storage += &format!(" {}", parser.next_token().token).to_lowercase();
            } else if let Some(name) = string(&parser.next_token().token)
                && parser.consume_token(&Token::Eq)
            {
                self.properties.insert(name, string(&parser.next_token().token).unwrap_or_default());
            }
        }
        Ok(())
    }

    fn check(self) -> Result<Ddl> {
        let property = |name: &str| self.properties.get(name).map(String::as_str);
        let unreadable = |what: String| {
            Error::new(format!("the table is {what}, which lalian cannot read"))
                .hint("copy it to a table that is stored as delimited text, ORC or Parquet")
        };
        let format_of = |storage: &str| match storage {
            _ if storage.contains("orc") => Ok(FileFormat::Orc),
            _ if storage.contains("parquet") => Ok(FileFormat::Parquet),
            _ if ["text", "lazysimple", "hive"].iter().any(|word| storage.starts_with(word)) => Ok(FileFormat::Text),
            _ => Err(unreadable(format!("stored as {storage}"))),
        };
        let classes =
            self.storage.split_whitespace().filter_map(|class| class.trim_matches(['\'', '"']).rsplit('.').next());
        let formats = classes.map(format_of).collect::<Result<Vec<_>>>()?;
        if property("transactional").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(unreadable("transactional (ACID)".into()));
        }
        // Hive reads a number as the byte with that value, and anything else as its first byte.
        let byte = |text: &str| text.parse::<i8>().ok().map(i8::cast_unsigned).or(text.bytes().next());
        let dialect = Dialect {
            delimiter: property("field.delim").or(property("serialization.format")).and_then(byte).unwrap_or(1),
            null: property("serialization.null.format").unwrap_or(r"\N").into(),
            escape: property("escape.delim").and_then(byte),
            escape_crlf: property("serialization.escape.crlf").is_some_and(|value| value.eq_ignore_ascii_case("true")),
        };
        // Spark's own tables list their partition keys among the columns.
        let stored = self.columns.iter().filter(|(name, _)| !self.partitions.contains(&name.to_lowercase()));
        let column = |(name, kind): &(String, String)| {
            let kind = match &*kind.to_lowercase() {
                "long" => "bigint",
                "timestamp_ntz" | "timestamp_ltz" => "timestamp",
                _ => kind,
            };
            Ok(Column { name: name.clone(), kind: kind.parse()? })
        };
        let (columns, format) =
            (stored.map(column).collect::<Result<_>>()?, formats.first().copied().unwrap_or_default());
        Ok(Ddl { name: self.name, columns, partitions: self.partitions, format, dialect })
    }
}

fn string(token: &Token) -> Option<String> {
    match token {
        Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => Some(unescape(text)),
        _ => None,
    }
}

/// Hive's string literals, which have `\001` and `\u0001` besides the usual escapes.
fn unescape(literal: &str) -> String {
    let (mut text, mut rest) = (String::new(), literal);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let number = |digits: Option<&str>, radix| char::from_u32(u32::from_str_radix(digits?, radix).ok()?);
        let (meant, length) = match (escaped.chars().next(), number(escaped.get(1..5), 16), number(escaped.get(..3), 8))
        {
            (Some('u'), Some(meant), _) => (meant, 5),
            (_, _, Some(meant)) => (meant, 3),
            (Some('t'), ..) => ('\t', 1),
            (Some('n'), ..) => ('\n', 1),
            (Some('r'), ..) => ('\r', 1),
            (Some('0'), ..) => ('\0', 1),
            (other, ..) => other.map_or(('\\', 0), |other| (other, other.len_utf8())),
        };
        text.extend(plain.chars().chain([meant]));
        rest = &escaped[length..];
    }
    text + rest
}
