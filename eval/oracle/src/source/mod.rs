//! Writes a program as C, one statement a line, so that a race is a pair of lines.

mod syntax;

use std::collections::BTreeSet;

use syntax::{assignment, first_line, mutex_name, variable_name};

use crate::lengthen::{Additions, BYSTANDER_TURNS, Place, Rounds, Work};
use crate::program::{
    Expression, Input, Mutex, POINTEE, Program, QUIET, Site, Statement, Variable, takes,
};

const THREADS: &str = "pthread_t t1, t2, t3;";
/// A post to `start` does for `pthread_create`, and a wait for `end` for `pthread_join`.
const POOL: &str = "\
static struct seat {
    pthread_t thread;
    sem_t start, end;
    void *(*job)(void *);
} seats[4];

static void *serve(void *own) {
    struct seat *seat = own;
    for (sem_wait(&seat->start); seat->job; sem_wait(&seat->start)) {
        seat->job((void *)(seat - seats));
        sem_post(&seat->end);
    }
    return NULL;
}

static void assign(int seat, void *(*job)(void *)) {
    seats[seat].job = job;
    sem_post(&seats[seat].start);
}

static void open_seat(int seat) {
    sem_init(&seats[seat].start, 0, 0);
    sem_init(&seats[seat].end, 0, 0);
    pthread_create(&seats[seat].thread, NULL, serve, &seats[seat]);
}

static void close_seat(int seat) {
    assign(seat, NULL);
    pthread_join(seats[seat].thread, NULL);
}";

/// A program as C, which knows the line of each statement.
#[derive(Default)]
pub struct Source {
    lines: Vec<String>,
    /// By `Site`.
    statement_lines: Vec<usize>,
}

impl Source {
    /// Writes the program as it is, with nothing added to make it long.
    pub fn of(program: &Program) -> Source {
        Source::with(program, &Additions::default())
    }

    pub(crate) fn with(program: &Program, additions: &Additions) -> Source {
        let statements = program.statements();
        let mut writer = Writer { program, statements, additions, source: Source::default() };
        writer.headers();
        writer.variables();
        writer.helpers();
        for (index, body) in program.workers.iter().enumerate() {
            writer.function(&format!("static void *worker{index}(void *number)"), |writer| {
                writer.locals("(long)number");
                writer.block(1, body);
                writer.line(1, "return NULL;");
            });
        }
        if additions.rounds.is_some() {
            writer.function("static void play(void)", |writer| {
                if !writer.has_pool() {
                    writer.line(1, THREADS);
                }
                writer.locals("0");
                writer.block(1, &program.main);
            });
        }
        writer.function("int main(int argc, char **argv)", Writer::main);
        writer.source
    }

    /// The contents of the C file.
    pub fn text(&self) -> String {
        self.lines.join("\n")
    }

    /// Counted from 1, as in a report. It panics for a site that the program does not have.
    pub fn line_of(&self, site: Site) -> usize {
        self.statement_lines[site.0]
    }
}

struct Writer<'p> {
    program: &'p Program,
    statements: Vec<&'p Statement>,
    additions: &'p Additions,
    source: Source,
}

impl Writer<'_> {
    fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        self.source.lines.push("    ".repeat(depth) + text.as_ref());
    }

    fn paragraph(&mut self, text: &str) {
        text.lines().chain([""]).for_each(|line| self.line(0, line));
    }

    fn function(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(0, format!("{head} {{"));
        body(self);
        self.paragraph("}");
    }

    fn work(&mut self, depth: usize, place: Place) {
        if let Some(work) = self.additions.work.get(&place) {
            self.line(depth, work.statement());
        }
    }

    fn has_pool(&self) -> bool {
        self.additions.rounds.is_some_and(|rounds| rounds.has_pool)
    }

    fn uses_heap(&self) -> bool {
        self.statements.iter().any(|statement| statement.uses_heap())
    }

    /// Those that the program uses, with their initial values.
    fn used_variables(&self) -> Vec<(Variable, i32)> {
        let is_used = |variable| self.statements.iter().any(|own| own.variable() == Some(variable));
        let all = Variable::ALL.into_iter().zip(self.program.initial);
        all.filter(|&(variable, _)| is_used(variable)).collect()
    }

    fn headers(&mut self) {
        let has_atomics = self.used_variables().iter().any(|(variable, _)| variable.is_atomic());
        let headers = [
            ("assert", true),
            ("forebode", self.program.input == Input::Marked),
            ("pthread", true),
            ("semaphore", self.has_pool()),
            ("stdatomic", has_atomics),
            ("stdio", true),
            ("stdlib", self.uses_heap() || self.program.input == Input::Digit),
            ("string", !self.additions.work.is_empty()),
        ];
        for (header, _) in headers.into_iter().filter(|&(_, is_needed)| is_needed) {
            self.line(0, format!("#include <{header}.h>"));
        }
        self.line(0, "");
    }

    fn variables(&mut self) {
        self.line(0, "static int input;");
        if self.additions.rounds.is_some() {
            self.line(0, "static int live;");
        }
        for (variable, initial) in self.used_variables() {
            let definition = match variable {
                Variable::Slot => format!("int *{};", variable_name(variable)),
                _ => {
                    let kind = match variable {
                        Variable::Pointer => &format!("int pointee = {POINTEE}, *"),
                        _ if variable.is_atomic() => "atomic_int ",
                        _ => "int ",
                    };
                    kind.to_owned() + &assignment(variable, &initial.into())
                }
            };
            self.line(0, format!("static {definition}"));
        }
        let Program { workers, main, .. } = self.program;
        for mutex in Mutex::ALL {
            if workers.iter().chain([main]).any(|body| takes(body, mutex)) {
                let name = mutex_name(mutex);
                self.line(0, format!("static pthread_mutex_t {name} = PTHREAD_MUTEX_INITIALIZER;"));
            }
        }
        let needs_condition = |statement: &&Statement| {
            matches!(statement, Statement::WaitFor(_) | Statement::Signal | Statement::Broadcast)
        };
        if self.statements.iter().any(needs_condition) {
            self.line(0, "static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;");
        }
        self.line(0, "");
    }

    fn helpers(&mut self) {
        let definitions: BTreeSet<_> =
            self.additions.work.values().map(Work::definitions).collect();
        definitions
            .into_iter()
            .filter(|text| !text.is_empty())
            .for_each(|text| self.paragraph(text));
        if self.uses_heap() {
            self.function("static int *new_block(void)", |writer| {
                writer.line(1, "static int *kept[1024], count;");
                writer.line(1, format!("int *block = kept[count++] = {};", syntax::ALLOCATION));
                writer.line(1, format!("*block = {POINTEE};"));
                writer.line(1, "return block;");
            });
        }
        if self.has_pool() {
            self.paragraph(POOL);
        }
        if self.additions.bystanders > 0 {
            self.function("static void *bystander(void *name)", |writer| {
                writer.line(1, "static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;");
                writer.line(1, "static int ledger;");
                writer.line(1, format!("for (int turn = 0; turn < {BYSTANDER_TURNS}; turn++) {{"));
                writer.work(2, Place::BystanderTurn);
                writer.line(2, "pthread_mutex_lock(&lock);");
                writer.line(2, "int entry = ledger++;");
                writer.line(2, "pthread_mutex_unlock(&lock);");
                writer.line(2, r#"printf("bystander %ld: %d\n", (long)name, entry);"#);
                writer.line(1, "}");
                writer.line(1, "return NULL;");
            });
        }
    }

    fn main(&mut self) {
        if self.additions.rounds.is_none() {
            self.line(1, THREADS);
            self.locals("0");
        }
        self.work(1, Place::StartOfMain);
        match self.program.input {
            Input::LowBits => self.line(1, "input = argv[1][0] & 3;"),
            Input::Digit => self.line(1, "input = atoi(argv[1]);"),
            Input::Marked => {
                self.line(1, format!("int wish = {};", self.program.given_input));
                self.line(1, r#"forebode_symbolic(&wish, sizeof wish, "wish");"#);
                self.line(1, "input = wish < 0 ? 0 : wish > 9 ? 9 : wish;");
            }
        }
        let bystanders = 0..self.additions.bystanders;
        for n in bystanders.clone() {
            self.line(1, format!("pthread_t b{n};"));
            self.line(1, format!("pthread_create(&b{n}, NULL, bystander, (void *){n});"));
        }
        if let Some(rounds) = self.additions.rounds {
            self.rounds(rounds);
        } else {
            if self.used_variables().contains(&(Variable::Slot, 1)) {
                self.line(1, assignment(Variable::Slot, &1.into()));
            }
            self.block(1, &self.program.main);
        }
        self.work(1, Place::EndOfMain);
        bystanders.for_each(|n| self.line(1, format!("pthread_join(b{n}, NULL);")));
        self.line(1, "return 0;");
    }

    fn rounds(&mut self, Rounds { count, live, has_pool }: Rounds) {
        let seats = self.statements.iter().filter_map(|statement| match statement {
            Statement::Spawn { thread, .. } if has_pool => Some(*thread),
            _ => None,
        });
        let seats: Vec<usize> = seats.collect();
        seats.iter().for_each(|seat| self.line(1, format!("open_seat({seat});")));
        self.line(1, format!("for (int round = 0; round < {count}; round++) {{"));
        self.line(2, format!("live = round == {live};"));
        for (variable, initial) in self.used_variables() {
            self.line(
                2,
                assignment(variable, &Expression::IfLive(Box::new(initial.into()), QUIET)),
            );
        }
        self.line(2, "play();");
        self.line(2, r#"printf("round %d\n", round);"#);
        self.line(1, "}");
        seats.iter().for_each(|seat| self.line(1, format!("close_seat({seat});")));
    }

    /// `number` is that of the thread.
    fn locals(&mut self, number: &str) {
        let for_heap = format!(", *p = NULL, self = {number}");
        self.line(1, format!("int r = 0, s = 0{};", if self.uses_heap() { &for_heap } else { "" }));
    }

    fn block(&mut self, depth: usize, block: &[Statement]) {
        for statement in block {
            let site = Site(self.source.statement_lines.len());
            self.work(depth, Place::Before(site));
            self.source.statement_lines.push(self.source.lines.len() + 1);
            let text = match statement {
                Statement::Spawn { thread, worker } if self.has_pool() => {
                    format!("assign({thread}, worker{worker});")
                }
                Statement::Join { thread } if self.has_pool() => {
                    format!("sem_wait(&seats[{thread}].end);")
                }
                _ => first_line(statement),
            };
            self.line(depth, text);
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
            self.work(depth, Place::After(site));
        }
    }
}
