//! `CREATE TABLE`, as people write it and as Hive and Spark show it.
//!
//! The two engines have many clauses, in several orders, and few say how files are read. So the parser is
//! asked for those few, and passes over the rest.

use std::collections::HashMap;

use sqlparser::dialect::DatabricksDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::Token;

/// A statement's clauses, not yet checked. Those of `ROW FORMAT DELIMITED` are kept as the properties that they set.
#[derive(Default)]
pub struct Statement {
    /// Without its database.
    pub name: String,
    /// Each name, with its type as it is spelled.
    pub columns: Vec<(String, String)>,
    pub partitions: Vec<String>,
    /// Every format, SerDe and storage handler that is named, in lower case.
    pub storage: Vec<String>,
    pub is_bucketed: bool,
    properties: HashMap<String, String>,
}

pub fn statements(sql: &str) -> Result<Vec<Statement>, ParserError> {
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
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.property(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn read_clauses(&mut self, parser: &mut Parser<'_>) -> Result<(), ParserError> {
        use Keyword::{
            AS, BUCKETS, BY, CREATE, DEFINED, ESCAPED, FIELDS, INPUTFORMAT, NULL, PARTITIONED, SERDE, STORED,
            TERMINATED, USING,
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
            } else if parser.parse_one_of_keywords(&[STORED, USING, SERDE]).is_some() {
                while parser.parse_one_of_keywords(&[AS, BY, INPUTFORMAT]).is_some() {}
                let token = parser.next_token().token;
                self.storage.push(string(&token).unwrap_or_else(|| token.to_string()).to_lowercase());
            } else if parser.parse_keyword(BUCKETS) {
                self.is_bucketed = true;
            } else if let Some(name) = string(&parser.next_token().token)
                && parser.consume_token(&Token::Eq)
            {
                self.properties.insert(name, string(&parser.next_token().token).unwrap_or_default());
            }
        }
        Ok(())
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
