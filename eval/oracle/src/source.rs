//! Writes a program as C, one statement a line, so that a race is a pair of lines.

use crate::program::{
    DIVIDEND, Expression, Local, Mutex, Operator, POINTEE, Program, Site, Statement, Variable,
    takes,
};

#[derive(Default)]
pub struct Source {
    lines: Vec<String>,
    /// By `Site`.
    statement_lines: Vec<usize>,
}

impl Source {
    pub fn of(program: &Program) -> Source {
        let mut source = Source::default();
        source.declarations(program);
        for (index, body) in program.workers.iter().enumerate() {
            source.line(0, format!("static void *worker{index}(void *unused) {{"));
            source.line(1, "int r = 0, s = 0;");
            source.block(1, body);
            source.line(1, "return NULL;");
            source.line(0, "}");
            source.line(0, "");
        }
        source.line(0, "int main(int argc, char **argv) {");
        source.line(1, "pthread_t t1, t2, t3;");
        source.line(1, "int r = 0, s = 0;");
        source.line(1, "input = argv[1][0] & 3;");
        source.block(1, &program.main);
        source.line(1, "return 0;");
        source.line(0, "}");
        source
    }

    pub fn text(&self) -> String {
        self.lines.join("\n") + "\n"
    }

    pub fn line_of(&self, site: Site) -> usize {
        self.statement_lines[site.0]
    }

    fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        self.lines.push("    ".repeat(depth) + text.as_ref());
    }

    fn declarations(&mut self, program: &Program) {
        for header in ["assert", "pthread", "stdio"] {
            self.line(0, format!("#include <{header}.h>"));
        }
        self.line(0, "");
        self.line(0, "static int input;");
        let statements = program.statements();
        for (variable, initial) in Variable::ALL.into_iter().zip(program.initial) {
            if statements.iter().all(|statement| statement.variable() != Some(variable)) {
                continue;
            }
            let definition = assignment(variable, &initial.into());
            if variable == Variable::Pointer {
                self.line(0, format!("static int pointee = {POINTEE}, *{definition}"));
            } else {
                self.line(0, format!("static int {definition}"));
            }
        }
        for mutex in Mutex::ALL {
            if program.workers.iter().chain([&program.main]).any(|body| takes(body, mutex)) {
                let name = mutex_name(mutex);
                self.line(0, format!("static pthread_mutex_t {name} = PTHREAD_MUTEX_INITIALIZER;"));
            }
        }
        self.line(0, "");
    }

    fn block(&mut self, depth: usize, block: &[Statement]) {
        for statement in block {
            self.statement_lines.push(self.lines.len() + 1);
            self.line(depth, first_line(statement));
            match statement {
                Statement::If(_, then, otherwise) => {
                    self.block(depth + 1, then);
                    if !otherwise.is_empty() {
                        self.line(depth, "} else {");
                        self.block(depth + 1, otherwise);
                    }
                    self.line(depth, "}");
                }
                Statement::Locked(mutex, body) => {
                    self.block(depth, body);
                    self.line(depth, format!("pthread_mutex_unlock(&{});", mutex_name(*mutex)));
                }
                _ => {}
            }
        }
    }
}

fn first_line(statement: &Statement) -> String {
    match statement {
        Statement::Load(to, Variable::Pointer) => format!("{} = pointer != NULL;", local_name(*to)),
        Statement::Load(to, from) => format!("{} = {};", local_name(*to), variable_name(*from)),
        Statement::Store(variable, value) => assignment(*variable, value),
        Statement::Await(flag) => format!("while (!{}) {{}}", variable_name(*flag)),
        Statement::Dereference(to) => format!("{} = *pointer;", local_name(*to)),
        Statement::Divide(local) => format!("{0} = {DIVIDEND} / {0};", local_name(*local)),
        Statement::Assert(condition) => format!("assert({});", expression(condition)),
        Statement::Print(label, value) => {
            format!(r#"printf("{label} %d\n", {});"#, expression(value))
        }
        Statement::If(condition, ..) => format!("if ({}) {{", expression(condition)),
        Statement::Locked(mutex, _) => format!("pthread_mutex_lock(&{});", mutex_name(*mutex)),
        Statement::Spawn { thread, worker } => {
            format!("pthread_create(&t{thread}, NULL, worker{worker}, NULL);")
        }
        Statement::Join { thread } => format!("pthread_join(t{thread}, NULL);"),
    }
}

fn assignment(variable: Variable, value: &Expression) -> String {
    let value = match (variable, value) {
        (Variable::Pointer, Expression::Constant(0)) => "NULL".to_owned(),
        (Variable::Pointer, Expression::Constant(_)) => "&pointee".to_owned(),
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
        Expression::Binary(..) => format!("({})", expression(value)),
        _ => expression(value),
    }
}

fn variable_name(variable: Variable) -> &'static str {
    ["x", "y", "z", "ready", "done", "pointer"][variable as usize]
}

fn local_name(local: Local) -> &'static str {
    ["r", "s"][local as usize]
}

fn mutex_name(mutex: Mutex) -> &'static str {
    ["a", "b"][mutex as usize]
}
