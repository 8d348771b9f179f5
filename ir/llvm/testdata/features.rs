// Compiled by the tests for the variety of its IR.
use std::sync::atomic::{AtomicUsize, Ordering};

static CALLS: AtomicUsize = AtomicUsize::new(0);

pub enum Token {
    Number(i128),
    Word(String),
    End,
}

pub fn describe(tokens: &[Token], weigh: &dyn Fn(i128) -> f32) -> Option<String> {
    CALLS.fetch_add(1, Ordering::Relaxed);
    match tokens.first()? {
        Token::Number(n) => Some(format!("größe {}", weigh(n.checked_mul(3)?) as u8)),
        Token::Word(w) => Some(w.clone()),
        Token::End => panic!("no token"),
    }
}
