//! The C of single statements and expressions.

use crate::program::{DIVIDEND, Expression, Local, Mutex, Operator, Statement, Variable};

/// The enumerator knows neither leaks nor addresses that come back. So each block is also kept in a
/// list of its thread's, and is made by a call that glibc does not serve from its cache of freed blocks.
pub const ALLOCATION: &str = "aligned_alloc(32, 32)";

pub fn first_line(statement: &Statement) -> String {
    match statement {
        Statement::Load(to, Variable::Pointer) => format!("{} = pointer != NULL;", local_name(*to)),
        Statement::Load(to, from) => format!("{} = {};", local_name(*to), variable_name(*from)),
        Statement::Store(variable, value) => assignment(*variable, value),
        Statement::Await(flag) => format!("while (!{}) {{}}", variable_name(*flag)),
        Statement::TakeTicket(to) => {
            format!("{} = atomic_fetch_add(&tickets, 1);", local_name(*to))
        }
        Statement::WaitFor(flag) => {
            format!("while (!{}) pthread_cond_wait(&changed, &a);", variable_name(*flag))
        }
        Statement::Signal => "pthread_cond_signal(&changed);".to_owned(),
        Statement::Broadcast => "pthread_cond_broadcast(&changed);".to_owned(),
        Statement::Allocate(value) => {
            let kept = "static int *kept[4][512], count[4]; p = kept[self][count[self]++]";
            format!("{{ {kept} = {ALLOCATION}, *p = {}; }}", expression(value))
        }
        Statement::ReadBlock(to) => format!("{} = *p;", local_name(*to)),
        Statement::WriteBlock(value) => format!("*p = {};", expression(value)),
        Statement::Free => "free(p);".to_owned(),
        Statement::Dereference(to) => format!("{} = *pointer;", local_name(*to)),
        Statement::Divide(local) => format!("{0} = {DIVIDEND} / {0};", local_name(*local)),
        Statement::Assert(condition) => format!("assert({});", expression(condition)),
        Statement::Print(label, value) => {
            format!(r#"printf("{label} %d\n", {});"#, expression(value))
        }
        Statement::If(condition, ..) => format!("if ({}) {{", expression(condition)),
        Statement::Locked(mutex, _) => format!("pthread_mutex_lock(&{});", mutex_name(*mutex)),
        Statement::Spawn { thread, worker } => {
            format!("pthread_create(&t{thread}, NULL, worker{worker}, (void *){thread});")
        }
        Statement::Join { thread } => format!("pthread_join(t{thread}, NULL);"),
    }
}

pub fn assignment(variable: Variable, value: &Expression) -> String {
    let value = match (variable, value) {
        (Variable::Pointer | Variable::Slot, Expression::Constant(0)) => "NULL".to_owned(),
        (Variable::Pointer, Expression::Constant(_)) => "&pointee".to_owned(),
        (Variable::Slot, Expression::Constant(_)) => "new_block()".to_owned(),
        (Variable::Slot, Expression::IfLive(live, _)) => {
            format!("!live || {} ? new_block() : NULL", operand(live))
        }
        (Variable::Pointer, _) => format!("{} ? &pointee : NULL", operand(value)),
        _ => expression(value),
    };
    format!("{} = {value};", variable_name(variable))
}

fn expression(value: &Expression) -> String {
    match value {
        Expression::Constant(number) => number.to_string(),
        Expression::Local(local) => local_name(*local).to_owned(),
        Expression::Input => "input".to_owned(),
        Expression::IfLive(live, 0) if **live == Expression::Constant(1) => "live".to_owned(),
        Expression::IfLive(live, quiet) => format!("live ? {} : {quiet}", operand(live)),
        Expression::Binary(left, operator, right) => {
            let sign = match operator {
                Operator::Plus => "+",
                Operator::Equal => "==",
                Operator::Unequal => "!=",
                Operator::AtMost => "<=",
            };
            format!("{} {sign} {}", operand(left), operand(right))
        }
    }
}

fn operand(value: &Expression) -> String {
    match value {
        Expression::Binary(..) | Expression::IfLive(..) => format!("({})", expression(value)),
        _ => expression(value),
    }
}

pub fn variable_name(variable: Variable) -> &'static str {
    ["x", "y", "z", "ready", "done", "pointer", "go", "tickets", "slot"][variable as usize]
}

fn local_name(local: Local) -> &'static str {
    ["r", "s", "p"][local as usize]
}

pub fn mutex_name(mutex: Mutex) -> &'static str {
    ["a", "b"][mutex as usize]
}
